"""Writes several commits in one transaction, with each row written once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from cryptography.fernet import Fernet
from sqlalchemy import Connection, Dialect, Table, bindparam

from actors.model.event import Event
from actors.model.job import Job
from actors.model.ports.store import Document, Record
from actors.model.runner import Runner
from zoomies.store import rows, tables, totals

ROWS_AT_ONCE = 30


@dataclass(frozen=True, slots=True)
class Change:
    put: Sequence[Record]
    delete: Sequence[Document]


class _Bulk:
    """An insert or update of many rows in one statement, in SQL that both databases speak.

    `executemany` gives up the GIL for each row, and a busy event loop is slow to hand it back.
    """

    def __init__(self, table: Table, dialect: Dialect, only_if: str = "true") -> None:
        quote, numbered = dialect.identifier_preparer.quote, table.autoincrement_column
        columns = [quote(it.name) for it in table.columns if it is not numbered]
        keys = [quote(it.name) for it in table.primary_key]
        changes = ",".join(f"{it}=excluded.{it}" for it in columns if it not in keys)
        self._head = f"INSERT INTO {table.name} ({','.join(columns)}) VALUES "
        self._row = f"({','.join(['?' if dialect.positional else '%s'] * len(columns))})"
        self._tail = f" ON CONFLICT ({','.join(keys)}) DO UPDATE SET {changes} WHERE {only_if}"

    def write(self, connection: Connection, rows: Sequence[rows.Row]) -> None:
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            sql = self._head + ",".join([self._row] * len(some)) + self._tail
            connection.exec_driver_sql(sql, tuple(chain.from_iterable(some)))


_FORWARD = "jobs.closed_at IS NULL OR excluded.closed_at IS NOT NULL"
_DELETE = tables.documents.delete().filter_by(kind=bindparam("kind"), id=bindparam("id"))


class GroupWriter:
    def __init__(self, dialect: Dialect, key: Fernet) -> None:
        self._key = key
        self._documents = _Bulk(tables.documents, dialect)
        self._jobs = _Bulk(tables.jobs, dialect, _FORWARD)
        self._runners = _Bulk(tables.runners, dialect)
        self._stale = _Bulk(tables.stale_totals, dialect)
        self._events = _Bulk(tables.events, dialect)

    def write(self, connection: Connection, changes: Iterable[Change]) -> None:
        jobs: dict[int, Job] = {}
        runners: dict[str, Runner] = {}
        events: list[Event] = []
        documents: dict[tuple[str, str], Document | None] = {}
        for change in changes:
            for record in change.put:
                if isinstance(record, Runner):
                    runners[record.id] = record
                elif isinstance(record, Event):
                    events.append(record)
                elif not isinstance(record, Job):
                    documents[rows.document_key(record)] = record
                elif (
                    record.status == "completed"
                    or jobs.get(record.id, record).status != "completed"
                ):
                    jobs[record.id] = record
            for document in change.delete:
                documents[rows.document_key(document)] = None
        kept = [rows.document_row(it, self._key) for it in documents.values() if it is not None]
        gone = [{"kind": kind, "id": id} for (kind, id), it in documents.items() if it is None]
        closed = (at for at in map(rows.closed_at, jobs.values()) if at is not None)
        self._stale.write(connection, totals.marks(closed))
        self._jobs.write(connection, [*map(rows.job_row, jobs.values())])
        self._runners.write(connection, [*map(rows.runner_row, runners.values())])
        self._events.write(connection, [*map(rows.event_row, events)])
        self._documents.write(connection, kept)
        if gone:
            connection.execute(_DELETE, gone)
