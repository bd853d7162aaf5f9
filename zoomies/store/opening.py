"""Opens the store in a state folder: the lock, the database, its migrations, the key, the epoch."""

import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from cryptography.fernet import Fernet
from sqlalchemy import URL, Connection, Engine, create_engine, event, select
from sqlalchemy.exc import DBAPIError

from actors.model.errors import Conflict
from zoomies.private_files import hold_folder, private_file
from zoomies.store.group import GroupWriter
from zoomies.store.key import load_key
from zoomies.store.listings import READERS, Listings
from zoomies.store.migrate import migrate
from zoomies.store.sql import SqlStore
from zoomies.store.tables import controller
from zoomies.store.writer import Writer

DATABASE = "zoomies.db"
KEY = "encryption.key"


@asynccontextmanager
async def open_store(state_dir: Path) -> AsyncIterator[SqlStore]:
    """Raises `Conflict` when the folder cannot be used. Leaving it finishes every commit."""
    with ExitStack() as stack:
        try:
            stack.enter_context(hold_folder(state_dir))
            # SQLite gives its -wal and -shm files the mode of this one.
            engine = sqlite_engine(private_file(state_dir / DATABASE))
            stack.callback(engine.dispose)
            connection = stack.enter_context(engine.connect())
            with connection.begin():
                migrate(connection)
                key, epoch = _take_office(connection, state_dir / KEY)
        except OSError as failure:
            raise Conflict(
                "state_unusable",
                f"cannot use {failure.filename or state_dir} ({failure.strerror}): "
                "give a --state-dir that is a folder which this account can write to",
            ) from None
        except DBAPIError as failure:
            raise Conflict(
                "state_unusable",
                f"cannot open {state_dir / DATABASE} ({failure.orig}): "
                "make room if the disk is full, or restore the file from a backup",
            ) from None
        writer = Writer(connection, GroupWriter(engine.dialect, key))
        try:
            yield SqlStore(writer, Listings(engine), key, epoch)
        finally:
            await writer.close()


def sqlite_engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        pool_size=1 + READERS,
        hide_parameters=True,
        # The driver begins no transaction for a SELECT or a CREATE, so `_begin` does that instead.
        connect_args={"isolation_level": None},
    )
    event.listen(engine, "connect", _make_durable)
    event.listen(engine, "begin", _begin)
    return engine


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA fullfsync=ON")  # On macOS a plain fsync stops at the drive's cache.


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN")


def _take_office(connection: Connection, key_file: Path) -> tuple[Fernet, int]:
    last = connection.execute(select(controller)).one_or_none()
    key = load_key(key_file, last.key_check if last else None)
    # The time keeps it rising even when the database is replaced by an older copy.
    epoch = max(last.epoch + 1 if last else 0, int(time.time()))
    connection.execute(controller.delete())
    connection.execute(controller.insert().values(epoch=epoch, key_check=key.encrypt(b"")))
    return key, epoch
