"""The state folder: private files, and one program of a kind at a time."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from actors.model.errors import Conflict


@contextmanager
def hold_folder(folder: Path, program: str = "controller") -> Iterator[None]:
    """Makes the folder and locks it. The kernel frees the lock however the process ends."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    # A folder with other things in it is not ours to close. Runners under accounts of their own
    # need to pass through this one, so it keeps its search bits.
    mode = stat.S_IMODE(folder.stat().st_mode)
    if mode & 0o066 and folder.stat().st_uid == os.getuid() and not any(folder.iterdir()):
        folder.chmod(mode & ~0o066)
    with private_file(folder / f"{program}.lock").open("r+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(
                "state_in_use",
                f"another {program} (process {lock.read(20) or 'unknown'}) is already running "
                f"on {folder}: stop it, or give this one another --state-dir",
            ) from None
        lock.truncate()
        lock.write(str(os.getpid()))
        lock.flush()
        yield


def private_file(path: Path) -> Path:
    """Makes sure that a file exists, and that only its owner can read it."""
    path.touch(0o600)
    path.chmod(0o600)
    return path


def write_durably(path: Path, content: bytes) -> None:
    """After a power cut the file is either whole or absent."""
    draft = private_file(path.with_suffix(".new"))
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
