"""Users' text in a CSV cell: it stays text in a spreadsheet, and reads back the same."""

import re
from collections.abc import Iterable
from functools import lru_cache
from sys import intern

# What a spreadsheet would run or convert, or a reader would trim. Apostrophes in front make no
# difference to it, which is how the one that was added is told from one that belongs to the text.
_AT_RISK = re.compile(r"\A'*(?:[=+\-@\s]|[\d.(][\d\We]*\Z|(?:true|false)\Z)|\s\Z", re.IGNORECASE)
_LABEL = re.compile(r"(?:\\[\\;]|[^;])+")


def write_text(text: str) -> str:
    return f"'{text}" if _AT_RISK.search(text) else text


def read_text(cell: str) -> str:
    guarded = cell.startswith("'") and _AT_RISK.search(cell[1:])
    return intern(cell[1:] if guarded else cell.strip())


def write_labels(labels: Iterable[str]) -> str:
    """Each is guarded, because some spreadsheets start a new cell at a semicolon."""
    return ";".join(re.sub(r"[\\;]", r"\\\g<0>", write_text(label)) for label in labels)


@lru_cache(1024)
def read_labels(cell: str) -> tuple[str, ...]:
    labels = (read_text(re.sub(r"\\([\\;])", r"\1", it)) for it in _LABEL.findall(cell))
    return tuple(filter(None, labels))
