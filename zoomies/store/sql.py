"""The `Store` port on a database, and the pruning of old history."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from functools import cache
from typing import Any

import trio
from cryptography.fernet import Fernet
from sqlalchemy import Column, Connection, Executable, Table, bindparam, select

from actors.model.chronicle import Sample, ScalingEvent
from actors.model.job import Job
from actors.model.ports.store import D, Document, Record
from actors.model.runner import Runner
from zoomies.store import totals
from zoomies.store.database import Database
from zoomies.store.listings import Listings, given
from zoomies.store.rows import JOB, RUNNER, SCALING, read_document
from zoomies.store.tables import documents, jobs, runners, samples, scaling_events
from zoomies.store.writer import PROBE_EVERY, Commit, Writer

PRUNED_AT_ONCE = 200
PARSED_AT_ONCE = 25


class SqlStore:
    def __init__(
        self, database: Database, writer: Writer, listings: Listings, key: Fernet, epoch: int
    ) -> None:
        self._database = database
        self._writer = writer
        self._key = key
        self._one_history = trio.StrictFIFOLock()
        self.listings = listings
        self.epoch = epoch  # Higher at each opening, even if the clock went back.
        self.on_commit: Callable[[Sequence[Record]], None] = lambda records: None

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
        records = tuple(put)

        def stored(failure: Exception | None) -> None:
            done(failure)
            if not failure:
                self.listings.version += 1
                self.on_commit(records)

        self._writer.ask(Commit(records, tuple(delete), stored))

    async def add_sample(self, sample: Sample) -> None:
        """It replaces one of the same second, which a clock that went back can leave."""
        row = asdict(sample) | {"at": int(sample.at)}
        await self._run(samples.delete().filter_by(at=row["at"]), samples.insert().values(row))

    async def add_scaling_events(self, events: Sequence[ScalingEvent]) -> None:
        rows = [
            {"at": it.at, "pool_id": it.pool_id, "body": SCALING.dump_json(it).decode()}
            for it in events
        ]
        await self._run(scaling_events.insert().values(rows))
        self.listings.version += 1

    async def sum_jobs(self, now: float) -> None:
        """Brings the totals up to date, in steps between which commits get their turn."""
        for period in await self.listings.read(lambda it: totals.due(it, now)):
            for statement in totals.summing(*period):
                await self._run(statement)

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
        # Every pool asks for thousands as it starts, and neither commits nor the loop must wait.
        await self._writer.run(lambda it: None, writes=False)
        found: list[Job] = []
        async with self._one_history if pool_id else nullcontext():
            bodies = await self.listings.read(lambda it: it.scalars(last).all())
            for start in range(0, len(bodies), PARSED_AT_ONCE):
                found += map(JOB.validate_json, bodies[start : start + PARSED_AT_ONCE])
                await trio.lowlevel.checkpoint()
        return found[::-1]

    async def prune(self, jobs_before: float, runners_before: float) -> tuple[int, int]:
        """Deletes the jobs and runners that ended before these times, and counts each."""
        if old_jobs := await self._prune(jobs.c.closed_at, jobs_before):
            await self._run(*totals.forgetting(jobs_before))
        return old_jobs, await self._prune(runners.c.closed_at, runners_before)

    async def prune_chronicle(self, before: float) -> None:
        await self._run(samples.delete().where(samples.c.at < before))
        await self._prune(scaling_events.c.at, before)

    async def _prune(self, age: Column[float], before: float) -> int:
        """The search runs beside the writer, and commits get their turn between the batches."""
        table, old = age.table, age < before
        batch = select(table.c.id).where(old).limit(PRUNED_AT_ONCE)
        pruned = 0
        while ids := await self.listings.read(lambda it: it.scalars(batch).all()):
            pruned += await self._count(table.delete().where(old, table.c.id.in_(ids)))
        return pruned

    async def _run(self, *statements: Executable) -> None:
        await self._writer.run(lambda it: [it.execute(each).rowcount for each in statements])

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
