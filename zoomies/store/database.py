"""A database as the store sees it. SQLite is the plain case, and `postgres` builds on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from actors.model.errors import Conflict
from actors.runtime import Unanswered
from zoomies.private_files import private_file

DATABASE = "zoomies.db"
MOVED = "on-postgresql"  # Left in a state folder whose fleet is there.
UNREACHABLE = "database_unreachable"
CONNECTIONS = 8  # The writer's, the readers', and some to spare.


class Outage(Unanswered):
    """The database cannot be used just now, which is no fault of what was asked."""


class Database:
    shared = False  # Whether controllers on other machines can reach it.
    fix = "make room if the disk is full, or restore a backup with `zoomies restore`"

    def __init__(self, engine: Engine, name: str) -> None:
        self.engine = engine
        self.name = name  # For messages, so it holds no password.

    def claim(self) -> bool:
        """Tries to become the one program that writes. For a file, the folder's lock says so."""
        return True

    @property
    def held(self) -> bool:
        """Whether the claim still stands."""
        return True

    def let_go(self) -> None:
        """Gives up the claim for good, and fails whatever is waiting for the database."""

    def close(self) -> None:
        self.let_go()
        self.engine.dispose()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the database's failures into refusals that name it."""
        try:
            yield
        except (DBAPIError, Outage) as failure:
            code = UNREACHABLE if isinstance(failure, Outage) else "state_unusable"
            raise Conflict(
                code, f"cannot use {self.name} ({cause_of(failure)}): {self.fix}"
            ) from None


def cause_of(failure: BaseException) -> str:
    """The driver's first line, without the statement."""
    return str(getattr(failure, "orig", failure)).partition("\n")[0]


def database_of(state_dir: Path, url: str | None) -> Database:
    if not url:
        # `sudo` drops the variable, and the file that `db copy` left would pass for the fleet.
        if (state_dir / MOVED).exists():
            raise Conflict(
                "fleet_moved",
                f"the fleet of {state_dir} is on PostgreSQL: set ZOOMIES_DATABASE_URL, with "
                f"--preserve-env under sudo. To go back to SQLite, delete {state_dir / MOVED}",
            )
        return sqlite_file(state_dir / DATABASE)
    try:
        from zoomies.store.postgres import Postgres
    except ImportError as failure:
        raise Conflict(
            "driver_missing",
            f"cannot load the PostgreSQL driver ({cause_of(failure)}): install psycopg[binary]",
        ) from None
    return Postgres(url)


def sqlite_file(path: Path) -> Database:
    engine = create_engine(
        # SQLite gives its -wal and -shm files the mode of this one.
        URL.create("sqlite", database=str(private_file(path))),
        pool_size=CONNECTIONS,
        hide_parameters=True,
        # The driver begins no transaction for a SELECT or a CREATE, so `_begin` does that instead.
        connect_args={"isolation_level": None},
    )
    event.listen(engine, "connect", _make_durable)
    event.listen(engine, "begin", _begin)
    return Database(engine, str(path))


def run_bare(database: Database, statement: str, *values: object) -> None:
    """For what SQLite will not do inside a transaction."""
    with database.engine.connect().execution_options(bare=True) as connection:
        connection.exec_driver_sql(statement, values)


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA fullfsync=ON")  # On macOS a plain fsync stops at the drive's cache.
    connection.execute(f"PRAGMA journal_size_limit={64 << 20}")  # A backup makes the log grow.


def _begin(connection: Connection) -> None:
    if not connection.get_execution_options().get("bare"):
        connection.exec_driver_sql("BEGIN")
