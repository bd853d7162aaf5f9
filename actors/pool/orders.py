"""An operator's word on one runner."""

from actors.model.errors import Conflict
from actors.pool.crew import Crew
from actors.pool.messages import DrainRunner, RemoveRunner
from actors.pool.roster import Track
from actors.runtime import now


def obey(order: DrainRunner | RemoveRunner, track: Track, crew: Crew) -> Conflict | None:
    """Returns the refusal, if the runner has a job and the operator has not insisted."""
    runner, draining = track.runner, isinstance(order, DrainRunner)
    insists = order.confirm if isinstance(order, DrainRunner) else order.force
    if track.took_job and runner.placed and not track.job_done and not insists:
        fix = (
            "confirm to drain it all the same" if draining else "force its removal to fail the job"
        )
        return Conflict("runner.busy", f"{runner.name} is running a job; {fix}")
    if isinstance(order, DrainRunner):
        crew.drain(track, f"{order.by} drained it", after(order.patience))
    elif order.force:
        crew.kill(track, f"{order.by} removed it")
    elif runner.state == "failed":
        crew.clear(track)
    else:
        crew.drain(track, f"{order.by} removed it")
    crew.audit("runner.drain" if draining else "runner.delete", runner, order.by)
    return None


def after(patience: float | None) -> float | None:
    return None if patience is None else now() + patience
