"""Lets a pool's surplus go: at once if GitHub has not heard of it, else when idle too long."""

from actors.model.pool import Pool
from actors.placement.messages import Idle
from actors.pool.crew import Crew
from actors.pool.rescue import Rescues
from actors.pool.roster import Roster, Track
from actors.pool.scaling import Plan
from actors.runtime import reached


def shed(
    pool: Pool, planned: Plan, roster: Roster, crew: Crew, rescues: Rescues
) -> tuple[Idle, float | None]:
    """Returns the runners that are left with no job, and when the next has been idle too long."""
    surplus, spare = planned.surplus, planned.spare

    def is_surplus(track: Track) -> bool:
        nonlocal surplus
        if not surplus or track.runner.rescues or not spare.get(track.runner.platform):
            return False
        surplus -= 1
        spare[track.runner.platform] -= 1
        return True

    for track in rescues.surplus:
        if track.runner.state == "provisioning":
            crew.withdraw(track)
        else:
            crew.drain(track, "it is no longer wanted for a rescue")
    for track in reversed(roster.by_state["provisioning"].values()) if surplus else ():
        if is_surplus(track):
            crew.withdraw(track)
    offered, warm = dict[str, float](), list[str]()
    for track in list(roster.by_state["idle"].values()) if surplus or pool.min_runners else ():
        due = track.runner.changed_at + pool.idle_timeout
        if not is_surplus(track):
            warm.append(track.runner.id)
        elif rescues.in_the_way > 0:
            rescues.in_the_way -= 1
            crew.drain(track, "a rescue needs its room")
        elif reached(due):
            crew.drain(track, "it was idle for too long")
        else:
            offered[track.runner.id] = due
    idle = Idle(pool.id, tuple(offered), tuple(roster.leaving), tuple(warm[: pool.min_runners]))
    return idle, next(iter(offered.values()), None)
