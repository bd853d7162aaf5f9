"""A backup: one tar file with the fleet as a SQLite database, its keys and the admin token.

It is the same whichever database it came from, so it can be restored to either.
"""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import MetaData

from actors.model.errors import Conflict, Invalid
from zoomies.install.own_key import FILE as TLS_KEY
from zoomies.private_files import private_file
from zoomies.state_folder import ADMIN_TOKEN
from zoomies.store import migrate
from zoomies.store.copying import copy_rows
from zoomies.store.database import DATABASE, Database, run_bare, sqlite_file
from zoomies.store.key import KEY, key_of

OTHER_SECRETS = (ADMIN_TOKEN, TLS_KEY)
CONTENTS = (DATABASE, KEY, *OTHER_SECRETS)


def spare_name(state_dir: Path, occasion: str) -> Path:
    """A new name in the state folder's own `backups`."""
    (folder := state_dir / "backups").mkdir(0o700, exist_ok=True)
    return folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{occasion}"


def back_up(database: Database, state_dir: Path, path: Path) -> Path:
    """Takes the fleet as it is at one moment, beside any writer. The file is whole or absent."""
    with tempfile.TemporaryDirectory(prefix=".zoomies-", dir=path.parent) as scratch:
        folder = Path(scratch)
        with database.explained():
            _snapshot(database, folder / DATABASE)
        with closing(sqlite_file(folder / DATABASE)) as copy, copy.engine.connect() as connection:
            if not (key := key_of(connection, state_dir / KEY)):
                raise Conflict("no_fleet", f"{database.name} holds no fleet yet")
        private_file(folder / KEY).write_bytes(key + b"\n")
        with private_file(folder / "draft").open("wb") as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                archive.add(folder / DATABASE, DATABASE)
                archive.add(folder / KEY, KEY)
                for name in OTHER_SECRETS:
                    if (state_dir / name).exists():
                        archive.add((state_dir / name).resolve(), name)
            file.flush()
        move_durably(folder / "draft", path)
    return path


def move_durably(source: Path, target: Path) -> None:
    _sync(source)
    source.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _snapshot(database: Database, path: Path) -> None:
    if not database.shared:
        run_bare(database, "VACUUM INTO ?", str(private_file(path)))
        return
    with database.engine.connect() as source:
        revision = migrate.revision_of(source)
    if not revision:
        return
    with closing(sqlite_file(path)) as copy, copy.explained(), copy.engine.begin() as target:
        migrate.upgrade(target, revision)  # Before a migration, the tables are an older release's.
        tables = MetaData()
        tables.reflect(target)
        with database.engine.connect() as source:
            copy_rows(source, target, tables)


@contextmanager
def unpacked(path: Path, state_dir: Path) -> Iterator[tuple[Path, bytes]]:
    """A folder of its contents, checked and brought up to this release, and its key."""
    damaged = f"{path} is damaged, or was not made by `zoomies backup`: try another backup"
    with tempfile.TemporaryDirectory(prefix=".zoomies-", dir=state_dir) as scratch:
        folder = Path(scratch)
        try:
            with tarfile.open(path, "r:") as archive:
                for member in archive:
                    if member.name in CONTENTS and (content := archive.extractfile(member)):
                        with private_file(folder / member.name).open("wb") as file:
                            shutil.copyfileobj(content, file)
            with (
                closing(sqlite_file(folder / DATABASE)) as copy,
                copy.explained(),
                copy.engine.begin() as connection,
            ):
                sound = connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
                if not (sound and (key := key_of(connection, folder / KEY))):
                    raise Invalid(damaged)
                migrate.migrate(connection)
        except (tarfile.TarError, KeyError):
            raise Invalid(damaged) from None
        except Conflict as refusal:
            raise refusal if refusal.code == "newer_database" else Invalid(damaged) from None
        yield folder, key
