"""PostgreSQL, and the lock on it that elects one leader among the controllers that share it.

The lock belongs to a session, which the server ends after `SILENCE` without a word from it. The
leader trusts the lock for the shorter `LEASE` after each answered beat. So one that is cut off or
frozen has stepped down, by its own clock, before another can take the lock.
"""

import math
import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, DBAPIError

from actors.model.errors import Conflict, Invalid
from zoomies.store.database import CONNECTIONS, Database, Outage, cause_of

BEAT = 0.5
LEASE = 4.5
SILENCE = 5
LOCK = int.from_bytes(b"zoomies")
OLDEST = 14  # The first release with idle_session_timeout.
_SESSION = (
    "SET synchronous_commit = on;"
    f"SET idle_in_transaction_session_timeout = '{SILENCE}s';"
    # These end a session that is cut off halfway through a statement, and so is not idle.
    f"SET tcp_user_timeout = '{SILENCE}s';"
    "SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 3"
)
_LIBPQ = {
    "application_name": "zoomies",
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "tcp_user_timeout": f"{SILENCE}000",
}


class Postgres(Database):
    """It leads for one term at most."""

    shared = True
    fix = "check ZOOMIES_DATABASE_URL, that the server is running, and that the role owns it"

    def __init__(self, url: str) -> None:
        address = _parsed(url)
        engine = create_engine(
            address.set(drivername="postgresql+psycopg", query=_LIBPQ | dict(address.query)),
            pool_size=CONNECTIONS,
            hide_parameters=True,
            isolation_level="REPEATABLE READ",
        )
        place = URL.create("postgresql", None, None, address.host, address.port, address.database)
        super().__init__(engine, f"the database at {place}")
        self._sessions = WeakSet[psycopg.Connection[Any]]()
        self._guard = threading.Lock()
        self._gone = threading.Event()
        self._until = -math.inf
        self._locker: Connection | None = None
        self._beats = threading.Thread(target=self._beat, name="leader's lock", daemon=True)
        event.listen(engine, "do_connect", self._connect)
        event.listen(engine, "handle_error", self._translate)

    def claim(self) -> bool:
        if not self._locker:
            self._locker = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            self._ask(f"SELECT set_config('idle_session_timeout', '{SILENCE}s', false)")
        asked_at = time.monotonic()
        if not self._ask(f"SELECT pg_try_advisory_lock({LOCK})"):
            return False
        self._until = asked_at + LEASE
        self._beats.start()
        return True

    @property
    def held(self) -> bool:
        return time.monotonic() < self._until and not self._gone.is_set()

    def let_go(self) -> None:
        with self._guard:
            self._gone.set()
            for session in self._sessions:  # Closing one would not wake a thread that waits on it.
                with (
                    suppress(OSError, psycopg.Error),
                    socket.socket(fileno=os.dup(session.fileno())) as line,
                ):
                    line.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.engine.dispose()
        self.let_go()
        if self._beats.is_alive():
            self._beats.join()
        if self._locker:
            self._locker.invalidate()
            self._locker.close()

    def _beat(self) -> None:
        with suppress(Outage, DBAPIError):
            while not self._gone.wait(BEAT) and self.held:
                asked_at = time.monotonic()
                self._ask("SELECT 1", self._until - asked_at)
                if self.held:
                    self._until = asked_at + LEASE
        self.let_go()

    def _ask(self, question: str, patience: float = LEASE) -> object:
        assert self._locker
        watchdog = threading.Timer(patience, self.let_go)
        watchdog.start()
        try:
            return self._locker.exec_driver_sql(question).scalar()
        finally:
            watchdog.cancel()

    def _connect(self, _dialect: object, _record: object, _args: object, settings: Any) -> object:
        if self._gone.is_set():
            raise Outage("the connection to it was lost")
        session = psycopg.connect(**settings)
        with self._guard:
            self._sessions.add(session)
        encoding = session.info.parameter_status("server_encoding")
        if session.info.server_version < OLDEST * 10_000 or encoding != "UTF8":
            session.close()
            raise Conflict(
                "state_unusable",
                f"cannot use {self.name}: it must be on PostgreSQL {OLDEST} or later, "
                "and be created with ENCODING 'UTF8'",
            )
        session.adapters.register_dumper(str, _WithoutNul)
        session.execute(_SESSION)
        session.commit()
        return session

    def _translate(self, context: ExceptionContext) -> Exception | None:
        error = context.original_exception
        if isinstance(error, psycopg.errors.ProgramLimitExceeded):  # The row's own fault.
            return None
        if context.is_disconnect or isinstance(error, psycopg.OperationalError):
            return Outage(cause_of(error))
        return None


class _WithoutNul(StrDumperUnknown):
    """PostgreSQL's text cannot hold a NUL. A row's body is JSON, which keeps it as an escape."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


def _parsed(url: str) -> URL:
    with suppress(ArgumentError, ValueError):
        address = make_url(url)
        # A stray @ means that part of the password was taken for something that is shown.
        shown = f"{address.host}{address.database}"
        if address.get_backend_name() in ("postgresql", "postgres") and "@" not in shown:
            return address
    raise Invalid(
        "write it like postgresql://USER:PASSWORD@HOST:5432/DATABASE, with any @, / or ? in the "
        "password percent-encoded; leave it unset for SQLite",
        "ZOOMIES_DATABASE_URL",
    )
