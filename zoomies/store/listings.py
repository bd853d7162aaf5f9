"""What pages and the API read: every acknowledged commit, without queueing behind the writer."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

import trio
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Engine, Select, Table, func, select, tuple_

from actors.model.chronicle import ScalingEvent
from actors.model.event import Event
from actors.model.job import Job, JobStatus
from actors.model.runner import Runner, RunnerState
from zoomies.store import tables, totals
from zoomies.store.rows import EVENT, JOB, RUNNER, SCALING
from zoomies.store.totals import Grouping as Grouping
from zoomies.store.totals import JobStats as JobStats

T = TypeVar("T")

READERS = 4
PAGE = 100
COUNTED = 10_000  # How far past its offset a listing counts.
WALKED_AT_ONCE = 200
_LARGEST = 2**62  # With room to add to it in a database.


@dataclass(frozen=True, slots=True)
class Period:
    """Several samples as one: the most of each level, and all the jobs that started."""

    at: float  # Of the last of them.
    queued: int
    busy: int
    runners: int
    slots: int
    oldest_wait: float
    max_wait: float
    started: int
    total_wait: float


@dataclass(frozen=True, slots=True)
class _Rows(Generic[T]):
    kind: TypeAdapter[T]
    table: Table
    where: list[ColumnElement[bool]]
    age: tuple[str, ...] = ("id",)

    @property
    def age_columns(self) -> list[ColumnElement[Any]]:
        return [self.table.c[name] for name in self.age]

    def newest_first(self, *columns: ColumnElement[Any]) -> Select[Any]:
        return select(*columns).where(*self.where).order_by(*(it.desc() for it in self.age_columns))


def given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


class Listings:
    """A listing is one page, newest first, and a count that stops `COUNTED` past the offset."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._readers = trio.CapacityLimiter(READERS)
        self.version = 0  # Rises whenever there is something new to read.

    async def jobs(
        self,
        *,
        status: JobStatus | None = None,
        pool_id: str | None = None,
        repository: str | None = None,
        limit: int = PAGE,
        offset: int = 0,
    ) -> tuple[list[Job], int]:
        return await self._page(_jobs(status, pool_id, repository), limit, offset)

    def every_job(
        self, status: JobStatus | None, pool_id: str | None, repository: str | None
    ) -> AsyncIterator[list[Job]]:
        return self._walk(_jobs(status, pool_id, repository))

    async def job(self, id: int) -> Job | None:
        if abs(id) >= 2**63:
            return None
        return await self._one(JOB, tables.jobs, tables.jobs.c.id == id)

    async def runners(
        self,
        *,
        states: Collection[RunnerState] | None = None,
        pool_id: str | None = None,
        host_id: str | None = None,
        limit: int = PAGE,
        offset: int = 0,
    ) -> tuple[list[Runner], int]:
        it = tables.runners.c
        where = [it.host_id == host_id] if host_id else []
        if pool_id:
            where.append(_unindexed(it.pool_id) == pool_id)
        if states is not None:
            most = "removed" in states or host_id
            where.append((_unindexed(it.state) if most else it.state).in_(states))
        rows = _Rows(RUNNER, tables.runners, where, ("created_at", "id"))
        return await self._page(rows, limit, offset)

    async def runner(self, id_or_name: str) -> Runner | None:
        column = tables.runners.c
        named = (column.id == id_or_name) | (column.name == id_or_name)
        return await self._one(RUNNER, tables.runners, named)

    async def events(
        self,
        *,
        kind: str | None = None,
        subject: str | None = None,
        limit: int = PAGE,
        offset: int = 0,
    ) -> tuple[list[Event], int]:
        return await self._page(_events(kind, subject), limit, offset)

    def every_event(self, kind: str | None, subject: str | None) -> AsyncIterator[list[Event]]:
        return self._walk(_events(kind, subject))

    async def scaling_events(
        self, *, pool_id: str | None = None, limit: int = PAGE, offset: int = 0
    ) -> tuple[list[ScalingEvent], int]:
        table = tables.scaling_events
        return await self._page(
            _Rows(SCALING, table, _equal(table, pool_id=pool_id)), limit, offset
        )

    async def job_stats(self, group_by: Grouping, since: float = 0.0) -> list[JobStats]:
        """Of the jobs that completed at or after `since`, the largest group first."""
        return await self.read(lambda it: totals.stats(it, group_by, since))

    async def periods(self, since: float, step: int) -> list[Period]:
        """The samples from `since` on, oldest first, gathered into periods of `step` seconds."""
        it = tables.samples.c
        figures = (
            (func.sum if name in ("started", "total_wait") else func.max)(it[name])
            for name in (field.name for field in fields(Period))
        )
        query = select(*figures).where(it.at >= int(since)).group_by(it.at // step)
        found = [Period(*row) for row in await self._all(query)]
        return sorted(found, key=lambda it: it.at)

    async def read(self, work: Callable[[Connection], T]) -> T:
        """Runs `work` in a thread, on one unchanging view of the database."""

        def connected() -> T:
            with self._engine.connect() as connection:
                return work(connection)

        return await trio.to_thread.run_sync(connected, limiter=self._readers)

    async def _all(self, query: Select[Any]) -> Sequence[Any]:
        return await self.read(lambda it: it.execute(query).all())

    async def _one(
        self, kind: TypeAdapter[T], table: Table, where: ColumnElement[bool]
    ) -> T | None:
        found = await self._all(select(table.c.body).where(where).limit(1))
        return kind.validate_json(found[0].body) if found else None

    async def _page(self, rows: _Rows[T], limit: int, offset: int) -> tuple[list[T], int]:
        limit, offset = (min(max(it, 0), _LARGEST) for it in (limit, offset))
        counted = select(rows.age_columns[0]).where(*rows.where).limit(offset + COUNTED)
        total = select(func.count()).select_from(counted.subquery())
        page = rows.newest_first(rows.table.c.body).limit(limit).offset(offset)

        def fetch(connection: Connection) -> tuple[list[T], int]:
            found = [rows.kind.validate_json(body) for body in connection.scalars(page)]
            if len(found) < limit and (found or not offset):
                return found, offset + len(found)
            return found, connection.execute(total).scalar_one()

        return await self.read(fetch)

    async def _walk(self, rows: _Rows[T]) -> AsyncIterator[list[T]]:
        """Each batch is a read of its own, so a slow download holds no transaction open."""
        query = first = rows.newest_first(rows.table.c.body, *rows.age_columns)
        while found := await self._all(query.limit(WALKED_AT_ONCE)):
            yield [rows.kind.validate_json(it.body) for it in found]
            query = first.where(tuple_(*rows.age_columns) < tuple(found[-1][1:]))


def _jobs(status: JobStatus | None, pool_id: str | None, repository: str | None) -> _Rows[Job]:
    wanted = {"repository_key": repository and repository.lower(), "pool_id": pool_id}
    # Nearly all jobs are completed, and few are in any other status.
    first = {"status": status} | wanted if status != "completed" else wanted | {"status": status}
    return _Rows(JOB, tables.jobs, _equal(tables.jobs, **first), ("queued_at", "id"))


def _events(kind: str | None, subject: str | None) -> _Rows[Event]:
    return _Rows(EVENT, tables.events, _equal(tables.events, subject=subject, kind=kind))


def _equal(table: Table, **values: Any) -> list[ColumnElement[bool]]:
    """The first value that is given must be the most telling, since its index is the one used."""
    return [
        (_unindexed(table.c[name]) if place else table.c[name]) == value
        for place, (name, value) in enumerate(given(**values).items())
    ]


def _unindexed(column: ColumnElement[str]) -> ColumnElement[str]:
    """SQLite has no statistics to choose among indexes by, and searches none for an expression."""
    return column + ""
