"""Opens the store in a state folder: the locks, the database, its migrations, key and epoch."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path

import structlog
import trio
from cryptography.fernet import Fernet
from sqlalchemy import Connection, select

from actors.model.errors import Conflict
from actors.model.ports.store import D
from zoomies.private_files import hold_folder, private_file
from zoomies.store import migrate
from zoomies.store.database import MOVED, Database, database_of
from zoomies.store.group import GroupWriter
from zoomies.store.key import KEY, first_key, key_of
from zoomies.store.listings import Listings
from zoomies.store.rows import read_document
from zoomies.store.sql import SqlStore
from zoomies.store.tables import controller, documents
from zoomies.store.writer import Writer

LOCK_FREED_WITHIN = 1.0  # A server takes a moment to see that the last holder has gone.

log = structlog.get_logger()


@asynccontextmanager
async def open_store(state_dir: Path, url: str | None = None) -> AsyncIterator[SqlStore]:
    """Raises `Conflict` when it cannot be used, or is in use. Leaving it finishes every commit."""
    with alone_in(state_dir, url) as database:
        async with store_on(database, state_dir) as store:
            yield store


@contextmanager
def alone_in(state_dir: Path, url: str | None) -> Iterator[Database]:
    """The fleet's database, which no controller uses until the block ends."""
    with ExitStack() as stack:
        with usable(state_dir):
            stack.enter_context(hold_folder(state_dir))
            database = stack.enter_context(closing(database_of(state_dir, url)))
        give_up_at = time.monotonic() + LOCK_FREED_WITHIN
        with database.explained():
            while not database.claim():
                if time.monotonic() > give_up_at:
                    raise Conflict(
                        "state_in_use",
                        f"a controller is running on {database.name}: stop it, and its standby",
                    )
                time.sleep(0.02)
        yield database


@contextmanager
def usable(state_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise Conflict(
            "state_unusable",
            f"cannot use {failure.filename or state_dir} ({failure.strerror}): make room if the "
            "disk is full, or give a --state-dir that is a folder which this account can write to",
        ) from None


def peek(database: Database, state_dir: Path, kind: type[D]) -> list[D]:
    """Reads beside the leader. Raises `Conflict` if this controller could not take over."""
    with usable(state_dir), database.explained(), database.engine.connect() as connection:
        migrate.revision_of(connection)
        if not (key := key_of(connection, state_dir / KEY)):
            return []
        found = connection.execute(select(documents).filter_by(kind=kind.__name__))
        return [read_document(kind, it.sealed, it.body, Fernet(key)) for it in found]


@asynccontextmanager
async def store_on(database: Database, state_dir: Path) -> AsyncIterator[SqlStore]:
    """The caller holds the folder, and has claimed the database."""
    with ExitStack() as stack:
        with usable(state_dir), database.explained():
            connection = stack.enter_context(database.engine.connect())
            if database.shared:  # So that a wait for the last leader's commit ends in seeing it.
                connection.execution_options(isolation_level="READ COMMITTED")
            key, epoch = await trio.to_thread.run_sync(_begin_term, database, connection, state_dir)
        writer = Writer(database, connection, GroupWriter(connection.dialect, key), epoch)
        try:
            yield SqlStore(database, writer, Listings(database.engine), key, epoch)
        finally:
            await writer.close()


def _begin_term(database: Database, connection: Connection, state_dir: Path) -> tuple[Fernet, int]:
    with connection.begin():
        revision = migrate.revision_of(connection)
        known_key = key_of(connection, state_dir / KEY)
    if known_key and revision != migrate.HEAD:
        from zoomies.store.backup import back_up, spare_name

        kept = back_up(database, state_dir, spare_name(state_dir, "before-migration.tar"))
        log.info("the database is backed up, and will now be migrated", backup=str(kept))
    with connection.begin():
        # First, so that no commit of an earlier leader lands after this.
        last = connection.scalar(select(controller.c.epoch).with_for_update()) if known_key else 0
        migrate.migrate(connection)
        key = Fernet(known_key or first_key(state_dir / KEY))
        # The time keeps it rising even when the database is replaced by an older copy.
        epoch = max((last or 0) + 1, int(time.time()))
        seat = controller.update() if known_key else controller.insert()
        connection.execute(seat.values(epoch=epoch, key_check=key.encrypt(b"")))
        if not database.shared:  # In KB. A writer seldom reads a page twice, and the OS has it.
            connection.exec_driver_sql("PRAGMA cache_size=-512")
    if database.shared:
        private_file(state_dir / MOVED)
    return key, epoch
