"""Operations on runners and jobs."""

from typing import Literal

from actors.model.errors import NotFound
from actors.model.job import JobStatus
from actors.model.runner import LIVE, Runner, RunnerState
from actors.runtime import now
from zoomies.api.caller import Caller, needs
from zoomies.api.views.common import Page, cores, name_in
from zoomies.api.views.work import (
    JobStatsView,
    JobView,
    RunnerLog,
    RunnerView,
    job_view,
    runner_view,
)
from zoomies.store.listings import Grouping

States = Literal["live", "all", RunnerState]


@needs("viewer")
async def runners(
    caller: Caller, state: States, pool: str | None, host: str | None, limit: int, offset: int
) -> Page[RunnerView]:
    found, total = await caller.listings.runners(
        states=None if state == "all" else LIVE if state == "live" else (state,),
        pool_id=caller.snapshot.pool(pool).id if pool else None,
        host_id=caller.snapshot.host(host).id if host else None,
        limit=limit,
        offset=offset,
    )
    items = [runner_view(it, caller.snapshot, caller.board) for it in found]
    return Page[RunnerView](items=items, total=total, limit=limit, offset=offset)


@needs("viewer")
async def runner(caller: Caller, name: str) -> RunnerView:
    return runner_view(await _runner(caller, name), caller.snapshot, caller.board)


@needs("operator")
async def drain(caller: Caller, name: str, confirm: bool, patience: float | None) -> RunnerView:
    found = await _runner(caller, name)
    drained = await caller.fleet.drain_runner(found, caller.name, confirm, patience)
    return runner_view(drained, caller.snapshot, caller.board)


@needs("operator")
async def remove(caller: Caller, name: str, force: bool) -> RunnerView:
    removed = await caller.fleet.remove_runner(await _runner(caller, name), caller.name, force)
    return runner_view(removed, caller.snapshot, caller.board)


@needs("viewer")
async def log(caller: Caller, name: str) -> RunnerLog:
    return RunnerLog(log=await caller.fleet.runner_log(await _runner(caller, name)))


async def _runner(caller: Caller, name: str) -> Runner:
    if not (found := await caller.listings.runner(name)):
        raise NotFound(f"there is no runner {name!r}; see `zoomies runners list --state all`")
    return found


@needs("viewer")
async def jobs(
    caller: Caller,
    status: JobStatus | None,
    pool: str | None,
    repository: str | None,
    limit: int,
    offset: int,
) -> Page[JobView]:
    found, total = await caller.listings.jobs(
        status=status,
        pool_id=caller.snapshot.pool(pool).id if pool else None,
        repository=repository or None,
        limit=limit,
        offset=offset,
    )
    items = [job_view(it, caller.snapshot, caller.board, now()) for it in found]
    return Page[JobView](items=items, total=total, limit=limit, offset=offset)


@needs("viewer")
async def job(caller: Caller, id: int) -> JobView:
    if not (found := await caller.listings.job(id)):
        raise NotFound(f"there is no job {id}; see `zoomies jobs list`")
    return job_view(found, caller.snapshot, caller.board, now())


@needs("viewer")
async def job_stats(caller: Caller, group_by: Grouping, window: float | None) -> list[JobStatsView]:
    """Of the jobs that completed in the last `window` seconds, or else of all that are kept."""
    groups = await caller.listings.job_stats(group_by, now() - window if window else 0.0)
    shelf = {"pool": caller.snapshot.pools, "host": caller.snapshot.hosts}.get(group_by, {})
    return [
        JobStatsView(
            key=name_in(shelf, it.key),  # type: ignore[arg-type]
            count=it.count,
            failures=it.failures,
            mean_wait_s=it.mean_wait,
            max_wait_s=it.max_wait,
            mean_duration_s=it.mean_duration,
            max_duration_s=it.max_duration,
            oom_kills=it.oom_kills,
            peak_cpus=cores(it.peak_cpus),
            peak_memory_mb=it.peak_memory_mb,
        )
        for it in groups
    ]
