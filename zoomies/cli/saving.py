"""A file that a long command writes. A bad path fails first, and a failure keeps the old file."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, cast

from actors.model.errors import Invalid


@contextmanager
def saving(path: Path) -> Iterator[TextIO]:
    with _named(path):
        is_new = not path.exists()
        file = path.open("a", encoding="utf-8", errors="replace", newline="")
    with (
        file,
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="") as draft,
    ):
        try:
            yield cast(TextIO, draft)
        except BaseException:
            if is_new:
                path.unlink(missing_ok=True)
            raise
        with _named(path), file:
            if path.is_file():
                file.truncate(0)
            draft.seek(0)
            shutil.copyfileobj(draft, file)


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid(f"cannot write {path} ({error.strerror}): check the path") from None
