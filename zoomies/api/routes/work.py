"""/runners and /jobs"""

from fastapi import APIRouter

from actors.model.job import JobStatus
from actors.model.schema import Duration
from zoomies.api.operations import work
from zoomies.api.routes.parameters import PAGE, Asker, Limit, Name, Offset
from zoomies.api.views.common import Items, Page
from zoomies.api.views.work import JobStatsView, JobView, RunnerLog, RunnerView
from zoomies.store.listings import Grouping

router = APIRouter(tags=["runners and jobs"])


@router.get("/runners")
async def list_runners(
    caller: Asker,
    state: work.States = "live",
    pool: str | None = None,
    host: str | None = None,
    limit: Limit = PAGE,
    offset: Offset = 0,
) -> Page[RunnerView]:
    return await work.runners(caller, state, pool, host, limit, offset)


@router.get("/runners/{id}")
async def get_runner(caller: Asker, id: Name) -> RunnerView:
    return await work.runner(caller, id)


@router.delete("/runners/{id}")
async def delete_runner(caller: Asker, id: Name, force: bool = False) -> RunnerView:
    """`force` fails the job of a busy runner."""
    return await work.remove(caller, id, force)


@router.post("/runners/{id}/drain")
async def drain_runner(
    caller: Asker, id: Name, confirm: bool = False, patience: Duration | None = None
) -> RunnerView:
    """A busy runner needs `confirm`. It finishes its job, unless `patience` runs out first."""
    return await work.drain(caller, id, confirm, patience)


@router.get("/runners/{id}/logs")
async def runner_logs(caller: Asker, id: Name) -> RunnerLog:
    return await work.log(caller, id)


@router.get("/jobs")
async def list_jobs(
    caller: Asker,
    status: JobStatus | None = None,
    pool: str | None = None,
    repository: str | None = None,
    limit: Limit = PAGE,
    offset: Offset = 0,
) -> Page[JobView]:
    return await work.jobs(caller, status, pool, repository, limit, offset)


@router.get("/jobs/stats")
async def job_stats(
    caller: Asker, group_by: Grouping = "pool", since: Duration | None = None
) -> Items[JobStatsView]:
    """Of completed jobs. `since` is how far back to look."""
    return Items[JobStatsView](items=await work.job_stats(caller, group_by, since))


@router.get("/jobs/{id}")
async def get_job(caller: Asker, id: int) -> JobView:
    return await work.job(caller, id)
