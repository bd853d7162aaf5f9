"""Ids, times and figures as files spell them. One that could mean two things is refused."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from actors.model.errors import Invalid
from zoomies.sim.trace.text import read_labels, read_text
from zoomies.sim.trace.timeline import Row

_NOTHING = frozenset(("", "-", "null", "none", "na", "n/a", "#n/a", "nan", "nat"))
_WHOLE = re.compile(r"(\d{1,19})(?:[.,]0{1,2})?|\d{1,3}(?:[,.'\s\u2019]\d{3}){1,6}", re.ASCII)
_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3})")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T\s]+(\d\d?)(:.*?)\s*(?:UTC|GMT)?", re.I)


def read_row(cells: Sequence[str], place: str) -> Row:
    """`cells` are in the order of a row's fields."""
    values: list[Any] = []
    try:
        for read, cell in zip(_READERS, cells, strict=True):
            values.append(read(cell))
    except ValueError as failure:
        column, cell = Row._fields[len(values)], cells[len(values)]
        raise Invalid(f"{place}: {column} {cell[:80]!r} {failure}") from None
    return Row(*values)


def _bare(cell: str) -> str:
    """Without the padding, or the apostrophe that keeps a spreadsheet from converting it."""
    cell = cell.strip().removeprefix("'")
    return "" if cell.lower() in _NOTHING else cell


def _id(cell: str) -> int | None:
    if not (cell := _bare(cell)):
        return None
    whole = _WHOLE.fullmatch(" ".join(cell.split()))
    if whole and (id := int(whole[1] or re.sub(r"\D", "", cell))) < 2**63:
        return id
    if re.fullmatch(r"[\d.,]+e\+?\d+", cell, re.IGNORECASE):
        raise ValueError(
            "was rounded by a spreadsheet: format the column as a number, or delete it"
        )
    raise ValueError("is not an id: write a whole number, or leave it empty")


def _time(cell: str) -> float | None:
    """A time that names no zone is in UTC, as GitHub's are."""
    if not (cell := _bare(cell)):
        return None
    if not cell.endswith("Z") and (parts := _YEAR_FIRST.fullmatch(cell)):
        cell = "{}-{:0>2}-{:0>2}T{:0>2}{}".format(*parts.groups()).upper()
    with suppress(ValueError):
        time = datetime.fromisoformat(cell)
        if ":" in cell:
            # `gh` prints the year 1 for what has not happened.
            return None if time.year == 1 else time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    cause = "is not a date with a time of day"
    if re.match(r"\d\d?[-/.]\d\d?[-/.]\d", cell):
        cause = "has its day or its month first, and a trace does not guess which"
    raise ValueError(
        f"{cause}: write it like 2025-11-22T00:14:52Z, "
        "or in a spreadsheet give the column the format yyyy-mm-dd hh:mm:ss"
    )


def _figure(cell: str, most: int, example: str) -> float | None:
    if not (cell := _bare(cell)):
        return None
    with suppress(ValueError):
        if 0 <= (figure := float(cell.replace(",", "."))) <= most:
            return figure
    raise ValueError(f"is not a number from 0 to {most}: write it with no unit, like {example}")


def _cpus(cell: str) -> float | None:
    return _figure(cell, 100_000, "1.5")


def _megabytes(cell: str) -> int | None:
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", _bare(cell)):
        raise ValueError("could be thousands or a fraction: write whole megabytes, like 4096")
    figure = _figure(_GROUPING.sub("", cell), 10**9, "4096")
    return None if figure is None else math.ceil(figure)


def _conclusion(cell: str) -> str:
    return read_text(_bare(cell).lower())


_READERS: tuple[Callable[[str], object], ...] = (
    *(_id, _id),
    *(read_text, read_text, read_text, read_labels),
    *(_time, _time, _time),
    *(_conclusion, _cpus, _megabytes),
)
