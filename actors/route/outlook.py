"""A route's state in a word, and the one sentence on what would change it."""

from typing import Literal

from actors.model.route import Route, RouteState, RouteStatus, Spill
from actors.problems.problem import counted, span
from actors.route.rule import most_running

Phase = Literal["home", "spilled", "failed_over", "all_dead", "pinned"]


def phase(route: Route, state: RouteState) -> Phase:
    if route.pinned:
        return "pinned"
    if state.spill:
        return "spilled"
    if all(it in state.dead for it in route.members):
        return "all_dead"
    return "home" if state.current == route.members[0] else "failed_over"


def outlook(route: Route, status: RouteStatus, now: float) -> str:
    state = status.state
    if route.pinned:
        return f"It stays on {route.pinned} until someone unpins it."
    if status.unknown_since is not None:
        return "Load is unknown, so nothing moves until the jobs are reconciled with GitHub."
    if state.spill:
        return _while_spilled(route, state.spill, status, now)
    if state.current in state.dead:
        return f"Every member is dead. It stays on {state.current} until one is live again."
    return " ".join(filter(None, (_revival(route, state, now), _next_spill(route, status))))


def _while_spilled(route: Route, spill: Spill, status: RouteStatus, now: float) -> str:
    load, left = status.loads[spill.origin], spill.since + route.return_after - now
    limits = (
        ("waited", load.waited, 0),
        ("queued", load.queued, route.return_queued),
        ("running", load.running, most_running(route, spill)),
    )
    unmet = [
        f"{f'at most {most}' if most else 'no'} {what} (now {count})"
        for what, count, most in limits
        if count > most
    ]
    when = f" in {span(left)}" if left > 0 else ""
    if unmet:
        when += f"{' at the soonest,' if when else ''} once that has {' and '.join(unmet)}"
    return (
        f"It returns to {spill.origin}{when}; or at once if {spill.target} reaches "
        f"{route.spill_waited} waited while {spill.origin} has fewer."
    )


def _revival(route: Route, state: RouteState, now: float) -> str:
    first = route.members[0]
    if first not in state.dead:
        return ""
    left = state.dead[first] + route.revive_after - now
    when = f"in {span(left)} if" if left > 0 else "once"
    return (
        f"It goes back to {first} when that starts a job, or {when} "
        f"no job has been queued there for {span(route.dead_after)}."
    )


def _next_spill(route: Route, status: RouteStatus) -> str:
    current, loads = status.state.current, status.loads
    later = [it for it in route.members if it != current and it not in status.state.dead]
    if not later:
        return "It has no other live member to move to."
    if not route.queue_aware:
        return f"It moves to {later[0]} only if {current} is dead."
    target = next((it for it in later if loads[it].waited <= route.target_waited), None)
    backed_up = (
        f"{current} has {counted(route.spill_waited, 'job', 'jobs')} queued for "
        f"{span(route.waited_after)} (now {loads[current].waited})"
    )
    if target:
        return f"It spills to {target} when {backed_up}."
    return f"It spills when {backed_up} and a later member has at most {route.target_waited}."
