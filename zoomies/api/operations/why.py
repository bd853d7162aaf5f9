"""Operations that answer why."""

from actors.model.errors import NotFound
from actors.problems.answer import Answer, answer
from actors.runtime import now
from zoomies.api.caller import Caller, needs
from zoomies.api.operations import fleet, hosts, work


@needs("viewer")
async def explain(caller: Caller, id: int) -> Answer:
    if not (job := await caller.listings.job(id)):
        raise NotFound(
            f"the controller knows of no job {id}: it may be older than retention.jobs, or in a "
            "repository that no installation covers, or GitHub has not told of it yet; see "
            "`zoomies jobs list` and `zoomies problems`"
        )
    runner = await caller.listings.runner(job.runner_name) if job.runner_name else None
    return answer(job, runner, caller.snapshot, caller.board, now())


@needs("viewer")
async def explained_job(caller: Caller, id: int) -> dict[str, object]:
    return {"explanation": await explain(caller, id), "job": await work.job(caller, id)}


@needs("viewer")
def host_health(caller: Caller, name: str) -> dict[str, object]:
    host = hosts.get(caller, name)
    own = [it for it in fleet.problems(caller) if it.target.id == host.id]
    return {"host": host, "problems": own}
