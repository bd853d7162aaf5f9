"""What pages and the API read: every acknowledged commit, without queueing behind the writer."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import trio
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Engine, Table, case, func, select

from actors.model.event import Event
from actors.model.job import Job, JobStatus
from actors.model.runner import Runner, RunnerState
from zoomies.store import tables
from zoomies.store.rows import EVENT, JOB, RUNNER

T = TypeVar("T")
Grouping = Literal["pool", "repository", "workflow", "name", "host", "size", "conclusion"]

READERS = 4
PAGE = 100
FAILURES = ("failure", "timed_out", "startup_failure")
_LARGEST = 2**63 - 1  # That a database takes.


@dataclass(frozen=True, slots=True)
class JobStats:
    """Times are in seconds, and None where no job of the group was taken by a runner."""

    key: str | None  # A pool or a host is given by its id, and a size by its class.
    count: int
    failures: int
    mean_wait: float | None
    max_wait: float | None
    mean_duration: float | None
    max_duration: float | None


def given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


class Listings:
    """A listing is one page, newest first, and how many there are on all pages together."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._readers = trio.CapacityLimiter(READERS)

    async def jobs(
        self,
        *,
        status: JobStatus | None = None,
        pool_id: str | None = None,
        repository: str | None = None,
        limit: int = PAGE,
        offset: int = 0,
    ) -> tuple[list[Job], int]:
        key = repository and repository.lower()
        where = _equal(tables.jobs, status=status, pool_id=pool_id, repository_key=key)
        return await self._page(JOB, tables.jobs, where, ("queued_at", "id"), limit, offset)

    async def job(self, id: int) -> Job | None:
        if abs(id) > _LARGEST:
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
        where = _equal(tables.runners, pool_id=pool_id, host_id=host_id)
        if states is not None:
            where.append(tables.runners.c.state.in_(states))
        return await self._page(RUNNER, tables.runners, where, ("created_at", "id"), limit, offset)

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
        where = _equal(tables.events, kind=kind, subject=subject)
        return await self._page(EVENT, tables.events, where, ("id",), limit, offset)

    async def job_stats(self, group_by: Grouping, since: float = 0.0) -> list[JobStats]:
        """Of the jobs that completed at or after `since`, the largest group first."""
        column = tables.jobs.c
        key = column[f"{group_by}_id" if group_by in ("pool", "host") else group_by]
        query = (
            select(
                key,
                func.count(),
                func.count(case((column.conclusion.in_(FAILURES), 1))),
                func.avg(column.wait),
                func.max(column.wait),
                func.avg(column.duration),
                func.max(column.duration),
            )
            .where(column.closed_at >= since)
            .group_by(key)
            .order_by(func.count().desc(), key.nulls_last())
        )
        return await self.read(lambda it: [JobStats(*row) for row in it.execute(query)])

    async def read(self, work: Callable[[Connection], T]) -> T:
        """Runs `work` in a thread, on one unchanging view of the database."""

        def connected() -> T:
            with self._engine.connect() as connection:
                return work(connection)

        return await trio.to_thread.run_sync(connected, limiter=self._readers)

    async def _one(
        self, kind: TypeAdapter[T], table: Table, where: ColumnElement[bool]
    ) -> T | None:
        body = await self.read(lambda it: it.scalar(select(table.c.body).where(where).limit(1)))
        return None if body is None else kind.validate_json(body)

    async def _page(
        self,
        kind: TypeAdapter[T],
        table: Table,
        where: list[ColumnElement[bool]],
        age: tuple[str, ...],
        limit: int,
        offset: int,
    ) -> tuple[list[T], int]:
        total = select(func.count()).select_from(table).where(*where)
        page = (
            select(table.c.body)
            .where(*where)
            .order_by(*(table.c[name].desc() for name in age))
            .limit(min(max(limit, 0), _LARGEST))
            .offset(min(max(offset, 0), _LARGEST))
        )

        def fetch(connection: Connection) -> tuple[list[T], int]:
            found = [kind.validate_json(body) for body in connection.scalars(page)]
            return found, connection.execute(total).scalar_one()

        return await self.read(fetch)


def _equal(table: Table, **values: Any) -> list[ColumnElement[bool]]:
    return [table.c[name] == value for name, value in given(**values).items()]
