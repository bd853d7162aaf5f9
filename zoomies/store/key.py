"""The key that seals secrets at rest. It lives beside the database, and never in it.

While one key replaces another the file holds both, a line each, and the database says which is its
own. So a crash at any moment leaves a file that opens the database.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy import Connection, inspect, select

from actors.model.errors import Conflict
from zoomies.private_files import private_file, write_durably
from zoomies.store.tables import controller

KEY = "encryption.key"


def key_of(connection: Connection, path: Path) -> bytes | None:
    """The key in the file that opens this database. None if no controller has used it yet."""
    used = inspect(connection).has_table(controller.name)
    if not used or (check := connection.scalar(select(controller.c.key_check))) is None:
        return None
    fix = "copy the one that belongs with this database, from a backup or the other controller"
    if not path.exists():
        raise Conflict(
            "key_missing", f"{path} is missing, and the stored credentials need it: {fix}"
        )
    for key in private_file(path).read_bytes().split():
        with suppress(ValueError, InvalidToken):
            Fernet(key).decrypt(check)
            return key
    raise Conflict("key_wrong", f"{path} is not the key that opens the stored credentials: {fix}")


def first_key(path: Path) -> bytes:
    """For a new database: the one that is there already, or else a new one."""
    if not path.exists():
        write_durably(path, Fernet.generate_key() + b"\n")
    try:
        Fernet(key := private_file(path).read_bytes().split()[0])
    except (ValueError, IndexError):
        raise Conflict("key_wrong", f"{path} holds no key: delete it to get a new one") from None
    return key


@contextmanager
def changing_to(key: bytes, path: Path) -> Iterator[None]:
    """Inside the block, the database comes to be sealed by `key`."""
    write_durably(path, key + b"\n" + (path.read_bytes() if path.exists() else b""))
    yield
    write_durably(path, key + b"\n")
