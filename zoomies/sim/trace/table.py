"""A trace as CSV, clean or as a spreadsheet saved it: finds the header, and reads the rows."""

import csv
import difflib
import re
from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter

from actors.model.errors import Invalid
from zoomies.sim.trace.cells import read_row
from zoomies.sim.trace.timeline import Row

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # Lines.
REQUIRED = ("started_at", "completed_at")
_ALIASES = {"id": "job_id", "name": "job_name", "workflowname": "workflow", "repo": "repository"}


def table_rows(lines: Iterator[str]) -> Iterator[Row]:
    top = list(islice(lines, HEADER_WITHIN))
    above, delimiter = _find_header(top)
    reader = csv.reader(
        chain(top[above:], lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = above + 1
    try:
        header = next(reader)
        places = _columns(header, line)
        pick = itemgetter(*(places.get(name, -1) for name in Row._fields))
        width, least = len(header), 1 + max(places[name] for name in REQUIRED)
        while True:
            line = above + reader.line_num + 1
            if (cells := next(reader, None)) is None:
                return
            # Files that were joined end to end repeat the header, with its byte-order mark.
            if not "".join(cells).strip() or cells[1:] == header[1:]:
                continue
            if len(cells) < least or "".join(cells[width:]).strip():
                raise Invalid(
                    f"line {line}: {delimiter.join(cells)[:80]!r} has {len(cells)} cells, and the "
                    f"header has {width}: put text that holds a {delimiter!r} in double quotes, "
                    "or delete the line if it is not a job"
                )
            yield read_row(
                pick(cells + [""] * (width + 1 - min(len(cells), width))), f"line {line}"
            )
    except csv.Error as failure:
        raise Invalid(
            f"line {line} is not CSV ({failure}): close each double quote, "
            "and write one inside a cell twice"
        ) from None


def _key(heading: str) -> str:
    """`Created At`, `createdAt` and `created_at (UTC)` are one heading."""
    return re.sub(r"[\W_]", "", heading.lower()).removesuffix("utc")


def _find_header(top: list[str]) -> tuple[int, str]:
    """How many lines stand above the one that names the most columns, and its delimiter."""
    known = {_key(name) for name in Row._fields}
    best, found = 0, None
    for above, line in enumerate(top):
        for delimiter in DELIMITERS:
            if (named := len(known.intersection(map(_key, line.split(delimiter))))) > best:
                best, found = named, (above, delimiter)
    if found is None:
        raise Invalid(
            f"found neither JSON nor a CSV header in the first {HEADER_WITHIN} lines: "
            f"start the file with the line {','.join(Row._fields[:-2])}"
        )
    return found


def _columns(header: list[str], line: int) -> dict[str, int]:
    keys = [_key(heading) for heading in header]
    places = {name: keys.index(it) for it, name in _ALIASES.items() if it in keys}
    for name in Row._fields:
        if keys.count(_key(name)) > 1:
            raise Invalid(f"line {line}: two columns are named {name}: rename or delete one")
        if _key(name) in keys:
            places[name] = keys.index(_key(name))
    extra = {key: header[place] for place, key in enumerate(keys) if place not in places.values()}
    for name in Row._fields[Row._fields.index("labels") :]:
        # Extra columns are ignored, so a misspelt one would silently change the result.
        if name not in places and (near := difflib.get_close_matches(_key(name), extra, 1, 0.8)):
            raise Invalid(
                f"line {line}: the column {extra[near[0]]!r} is nearly {name}: "
                "rename it to that, or to something unlike it"
            )
    if missing := [name for name in REQUIRED if name not in places]:
        raise Invalid(
            f"line {line}: the header has no {' or '.join(missing)}: "
            f"a trace needs the columns {' and '.join(REQUIRED)}"
        )
    return places
