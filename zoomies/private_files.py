"""The state folder: private files, and one program of a kind at a time."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from actors.model.errors import Conflict

ROOM = 64 << 10  # More than a credential or a service's definition takes.


@contextmanager
def hold_folder(folder: Path, program: str = "controller") -> Iterator[None]:
    """Makes the folder and locks it. The kernel frees the lock however the process ends."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    # A folder with other things in it is not ours to close. Runners under accounts of their own
    # need to pass through this one, so it keeps its search bits.
    mode = stat.S_IMODE(folder.stat().st_mode)
    ours = os.name == "posix" and folder.stat().st_uid == os.getuid()
    if mode & 0o066 and ours and not any(folder.iterdir()):
        folder.chmod(mode & ~0o066)
    with private_file(folder / f"{program}.lock").open("r+") as lock:
        if not try_lock(lock):
            raise Conflict(
                "state_in_use",
                f"another {program} (process {lock.read(20) or 'unknown'}) is already running "
                f"on {folder}: stop it, or give this one another --state-dir",
            )
        lock.truncate()
        lock.write(str(os.getpid()))
        lock.flush()
        yield


def try_lock(file: IO[str]) -> bool:
    """It lasts until the file is closed."""
    try:
        if sys.platform == "win32":
            import msvcrt

            file.seek(ROOM)  # Nobody else can read a locked byte, so it is one past the text.
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            finally:
                file.seek(0)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


@contextmanager
def made_for_now(folder: Path, mode: int = 0o700) -> Iterator[None]:
    """Makes a folder. If the block fails, those that it made go again, unless they hold data."""
    made = [it for it in (folder, *folder.parents) if not it.exists()]
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
        yield
    except BaseException:
        for step in made:
            with suppress(OSError):
                for lock in step.glob("*.lock"):
                    lock.unlink()
                step.rmdir()
        raise


def check_room(folder: Path) -> None:
    """Raises `OSError` now if a small file could not be written there."""
    trial = folder / f".zoomies-{os.getpid()}"
    write_durably(trial, bytes(ROOM))
    trial.unlink()


def private_file(path: Path) -> Path:
    """Makes sure that a file exists, and that only its owner can read it."""
    path.touch(0o600)
    path.chmod(0o600)
    return path


def write_durably(path: Path, content: bytes, mode: int = 0o600) -> None:
    """After a power cut the file is either whole or absent."""
    draft = private_file(path.with_suffix(".new"))
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
    except OSError as error:
        draft.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None
    draft.replace(path)
    if os.name == "posix":  # Windows cannot open a folder.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def explained(fix: str = "put that right, and try again") -> Iterator[None]:
    """Turns a file that cannot be used into a refusal."""
    try:
        yield
    except OSError as error:
        raise Conflict(
            "state_unusable", f"cannot use {error.filename or 'a file'} ({error.strerror}); {fix}"
        ) from None
