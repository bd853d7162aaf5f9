"""What a spill cost and what it saved.

It answers for the jobs that were queued on its target while it stood, and for those that it
rescued, until each of them ends. A job that names the target's label outright counts too, since
GitHub does not say how a job came by its label.
"""

import math
from dataclasses import dataclass

from actors.model.route import RouteState, RouteStatus, Run, Spill
from actors.route.rule import wait_on


@dataclass(frozen=True, slots=True)
class Account:
    jobs: int
    rescued: int
    minutes: float
    extra_cpu_minutes: float | None
    oldest_wait_before_s: float
    oldest_wait_after_s: float | None  # For a spill that stands, the oldest wait now.


def spills_of(state: RouteState) -> list[Spill]:
    """Newest first."""
    return [*filter(None, [state.spill]), *reversed(state.past)]


def booked(state: RouteState, run: Run, ended_at: float) -> RouteState:
    """The state with a finished job on the bill of the spill that answers for it, if one does."""
    if not (old := _payer(state, run)):
        return state
    new = old.model_copy(
        update={
            "jobs": old.jobs + 1,
            "rescued": old.rescued + (run.asked != run.member),
            "seconds": old.seconds + max(ended_at - run.started_at, 0.0),
        }
    )
    if old is state.spill:
        return state.model_copy(update={"spill": new})
    return state.model_copy(update={"past": tuple(new if it is old else it for it in state.past)})


def accounts(status: RouteStatus, now: float) -> list[tuple[Spill, Account]]:
    """Newest first, with the jobs that still run counted up to `now`."""
    state = status.state
    for run in status.runs.values():
        state = booked(state, run, now)
    loads = status.loads if status.unknown_since is None else None
    return [
        (it, _account(it, it.wait_after if it.ending else wait_on(it, loads, now)))
        for it in spills_of(state)
    ]


def _account(spill: Spill, wait_after: float | None) -> Account:
    minutes, extra = spill.seconds / 60, spill.extra_cpus
    return Account(
        spill.jobs,
        spill.rescued,
        round(minutes, 1),
        None if extra is None else round(minutes * extra, 1),
        round(spill.wait_before, 1),
        None if wait_after is None else round(wait_after, 1),
    )


def _payer(state: RouteState, run: Run) -> Spill | None:
    for it in (it for it in spills_of(state) if it.target == run.member):
        if run.asked == it.origin and it.since <= run.started_at:
            return it
        if run.asked == it.target and it.since <= run.queued_at < (it.ended_at or math.inf):
            return it
    return None
