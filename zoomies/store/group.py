"""Writes several commits as one transaction, with each row written once."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from cryptography.fernet import Fernet
from sqlalchemy import Connection, Dialect, Insert, Table, bindparam
from sqlalchemy.dialects.sqlite import insert

from actors.model.event import Event
from actors.model.job import Job
from actors.model.ports.store import Document, Record
from actors.model.runner import Runner
from zoomies.store import rows, tables

ROWS_AT_ONCE = 30


@dataclass(frozen=True, slots=True)
class Change:
    put: Sequence[Record]
    delete: Sequence[Document]


class _Bulk:
    """An insert that is compiled once, and then takes many rows in one statement.

    `executemany` gives up the GIL for each row, and a busy event loop is slow to hand it back.
    """

    def __init__(self, statement: Insert, dialect: Dialect, without: str = "") -> None:
        columns = [name for name in statement.table.columns.keys() if name != without]  # noqa: SIM118
        sql = str(statement.compile(dialect=dialect, column_keys=columns))
        self._head, self._row, self._tail = re.split(r"(?<=VALUES )(\(.*?\))", sql)

    def write(self, connection: Connection, rows: Sequence[rows.Row]) -> None:
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            sql = self._head + ",".join([self._row] * len(some)) + self._tail
            connection.exec_driver_sql(sql, tuple(chain.from_iterable(some)))


def _upsert(table: Table) -> Insert:
    statement = insert(table)
    new = statement.excluded
    return statement.on_conflict_do_update(
        index_elements=table.primary_key.columns,
        set_={it.name: new[it.name] for it in table.columns if not it.primary_key},
        where=table.c.closed_at.is_(None) | new.closed_at.is_not(None)
        if table is tables.jobs
        else None,
    )


_DELETE = tables.documents.delete().filter_by(kind=bindparam("kind"), id=bindparam("id"))


class GroupWriter:
    def __init__(self, dialect: Dialect, key: Fernet) -> None:
        self._key = key
        self._documents = _Bulk(_upsert(tables.documents), dialect)
        self._jobs = _Bulk(_upsert(tables.jobs), dialect)
        self._runners = _Bulk(_upsert(tables.runners), dialect)
        self._events = _Bulk(insert(tables.events), dialect, without="id")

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
        with connection.begin():
            self._jobs.write(connection, [*map(rows.job_row, jobs.values())])
            self._runners.write(connection, [*map(rows.runner_row, runners.values())])
            self._events.write(connection, [*map(rows.event_row, events)])
            self._documents.write(connection, kept)
            if gone:
                connection.execute(_DELETE, gone)
