"""The `Store` port on a database, and the pruning of old history."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import trio
from cryptography.fernet import Fernet
from sqlalchemy import Connection, Executable, Table, bindparam, select

from actors.model.job import Job
from actors.model.ports.store import D, Document, Record
from actors.model.runner import Runner
from zoomies.store.database import Database
from zoomies.store.listings import Listings, given
from zoomies.store.rows import JOB, RUNNER, read_document
from zoomies.store.tables import documents, jobs, runners
from zoomies.store.writer import PROBE_EVERY, Commit, Writer

PRUNED_AT_ONCE = 200


class SqlStore:
    def __init__(
        self, database: Database, writer: Writer, listings: Listings, key: Fernet, epoch: int
    ) -> None:
        self._database = database
        self._writer = writer
        self._key = key
        self.listings = listings
        self.epoch = epoch  # Higher at each opening, even if the clock went back.

    @property
    def leading(self) -> bool:
        """Once false it stays so: another controller may have taken over."""
        return self._database.held

    @property
    def trouble(self) -> str:
        """Why nothing can be written just now, or nothing."""
        return self._writer.trouble if self.leading else "this controller has lost its database"

    def commit(
        self,
        put: Sequence[Record],
        delete: Sequence[Document],
        done: Callable[[Exception | None], None],
    ) -> None:
        self._writer.ask(Commit(tuple(put), tuple(delete), done))

    async def documents(self, kind: type[D], id: str | None = None) -> list[D]:
        match = given(kind=kind.__name__, id=id)
        found = await self._rows(_documents(*match), match)
        # Sorted here, because a database's collation need not be Python's.
        return [read_document(kind, sealed, body, self._key) for _, sealed, body in sorted(found)]

    async def open_runners(
        self,
        *,
        pool_id: str | None = None,
        host_id: str | None = None,
        installation_id: str | None = None,
    ) -> list[Runner]:
        # An actor loads these as it starts, and one that started in an outage would fail again.
        while self.trouble:  # noqa: ASYNC110  (another thread and a clock decide it)
            await trio.sleep(PROBE_EVERY / 5)
        match = given(pool_id=pool_id, host_id=host_id, installation_id=installation_id)
        found = await self._rows(_open(runners, "created_at", *match), match)
        return [RUNNER.validate_json(body) for (body,) in found]

    async def open_jobs(self, installation_id: str) -> list[Job]:
        match = given(installation_id=installation_id)
        found = await self._rows(_open(jobs, "queued_at", *match), match)
        return [JOB.validate_json(body) for (body,) in found]

    async def completed_jobs(
        self, limit: int, *, installation_id: str | None = None, pool_id: str | None = None
    ) -> list[Job]:
        last = (
            select(jobs.c.body)
            .filter_by(**given(installation_id=installation_id, pool_id=pool_id))
            .where(jobs.c.closed_at.is_not(None))
            .order_by(jobs.c.closed_at.desc(), jobs.c.id.desc())
            .limit(limit)
        )
        return [JOB.validate_json(body) for (body,) in reversed(await self._rows(last, {}))]

    async def prune(self, jobs_before: float, runners_before: float) -> tuple[int, int]:
        """Deletes the jobs and runners that ended before these times, and counts each."""
        return await self._prune(jobs, jobs_before), await self._prune(runners, runners_before)

    async def _prune(self, table: Table, before: float) -> int:
        """The search runs beside the writer, and commits get their turn between the batches."""
        old = table.c.closed_at < before
        batch = select(table.c.id).where(old).limit(PRUNED_AT_ONCE)
        pruned = 0
        while ids := await self.listings.read(lambda it: it.scalars(batch).all()):
            pruned += await self._count(table.delete().where(old, table.c.id.in_(ids)))
        return pruned

    async def _count(self, statement: Executable) -> int:
        return await self._writer.run(lambda it: it.execute(statement).rowcount)

    async def _rows(self, query: Executable, values: dict[str, object]) -> Sequence[Any]:
        def fetch(connection: Connection) -> Sequence[Any]:
            return connection.execute(query, values).all()

        return await self._writer.run(fetch, writes=False)


# Every host actor asks these as it starts, so each shape of the query is built only once.
@cache
def _documents(*columns: str) -> Executable:
    query = select(documents.c.id, documents.c.sealed, documents.c.body)
    return query.filter_by(**{name: bindparam(name) for name in columns})


@cache
def _open(table: Table, age: str, *columns: str) -> Executable:
    query = select(table.c.body).filter_by(**{name: bindparam(name) for name in columns})
    return query.where(table.c.closed_at.is_(None)).order_by(table.c[age], table.c.id)
