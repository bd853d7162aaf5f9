"""Chooses what to evict from a pool's cache folder. Jobs write there, so no link is followed."""

import contextlib
import os
import stat
from pathlib import Path


def surplus(folder: Path, size_limit: int) -> list[Path]:
    """The entries that must go, oldest first, for the rest to fit in `size_limit` bytes."""
    entries = sorted((*_weigh(entry), entry) for entry in folder.iterdir())
    excess = sum(size for _, size, _ in entries) - size_limit
    going = []
    for _, size, entry in entries:
        if excess <= 0:
            break
        going.append(entry)
        excess -= size
    return going


def _weigh(entry: Path) -> tuple[float, int]:
    """When anything in an entry was last written, and the bytes that it holds."""
    written, size, left = 0.0, 0, [str(entry)]
    while left:
        path = left.pop()
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            written = max(written, status.st_mtime)
            if stat.S_ISDIR(status.st_mode):
                left += [it.path for it in os.scandir(path)]
            else:
                size += status.st_size
    return written, size
