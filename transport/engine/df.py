"""Reads what `df -P -k` printed inside a runner, where a job may have replaced `df`."""

import re
from collections.abc import Mapping

_ROW = re.compile(r"\S+ +\d{1,15} +(\d{1,15}) +\d{1,15} +\d{1,3}% +(/\S*)", re.ASCII)


def used_mb(output: str, sizes: Mapping[str, int]) -> dict[str, int]:
    """MB used in each mount point of `sizes`, rounded up.

    One that is missing, or is said to hold more than its size in MB, is left out.
    """
    rows = filter(None, map(_ROW.fullmatch, output.splitlines()))
    used = {row[2]: -(-int(row[1]) // 1024) for row in rows}
    return {path: used[path] for path in sizes if used.get(path, sizes[path] + 1) <= sizes[path]}
