"""Opens a trace, and tells its format from its first character rather than its name."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from actors.model.errors import Invalid
from zoomies.sim.trace.replies import reply_rows
from zoomies.sim.trace.table import table_rows
from zoomies.sim.trace.timeline import Trace, timeline

CHUNK = 1 << 20
_NOT_TEXT = re.compile("[\udc80-\udcff]")


def read_trace(path: Path | str) -> Trace:
    """Raises `Invalid`, naming the file and the line."""
    try:
        with Path(path).open("rb") as file:
            start = file.peek().removeprefix(codecs.BOM_UTF8).lstrip()
            text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape")
            if start.startswith((b"{", b"[")):
                return timeline(reply_rows(_checked(iter(partial(text.read, CHUNK), ""))))
            text.reconfigure(newline="")
            return timeline(table_rows(_checked(text)))
    except OSError as failure:
        raise Invalid(
            f"cannot read the trace {path} ({failure.strerror}): check the path"
        ) from None
    except Invalid as failure:
        raise Invalid(f"{path}: {failure.message}") from None


def _checked(pieces: Iterable[str]) -> Iterator[str]:
    """A decoder's own error cannot say which line it was on."""
    line = 1
    for piece in pieces:
        if not piece.isascii() and (bad := _NOT_TEXT.search(piece)):
            line += piece.count("\n", 0, bad.start())
            raise Invalid(
                f"line {line} is not UTF-8 text: save the file as UTF-8, "
                'which a spreadsheet calls "CSV UTF-8"'
            )
        line += piece.count("\n")
        yield piece
