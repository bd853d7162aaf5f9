"""The key that seals secrets at rest. It lives beside the database, and never in it."""

from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from actors.model.errors import Conflict
from zoomies.private_files import private_file, write_durably


def load_key(path: Path, check: bytes | None) -> Fernet:
    """`check` is something that the database's key sealed, or None when the database is new."""
    fix = "put back the file that belongs with this database, from a backup"
    if not path.exists():
        if check is not None:
            raise Conflict(
                "key_missing", f"{path} is missing, and the stored credentials need it: {fix}"
            )
        write_durably(path, Fernet.generate_key() + b"\n")
    try:
        key = Fernet(private_file(path).read_bytes().strip())
        if check is not None:
            key.decrypt(check)
    except (ValueError, InvalidToken):
        raise Conflict(
            "key_wrong", f"{path} is not the key that opens the stored credentials: {fix}"
        ) from None
    return key
