"""Where a route should point: one pure function of its settings, its state and its members' load.

Every bound is inclusive. Leaving takes a long queue and coming back takes time and a short one,
and that gap is what keeps a route from flapping.
"""

from collections.abc import Iterator, Mapping

from actors.model.route import Ending, Load, Route, RouteState, Spill

SPILLS_KEPT = 20
Loads = Mapping[str, Load]


def decide(route: Route, state: RouteState, loads: Loads | None, now: float) -> RouteState:
    """With no `loads` the load is unknown, and only an operator's edit or pin moves the route."""
    dead = {it: at for it, at in state.dead.items() if it in route.members}
    if loads is not None:
        dead = {
            it: at
            for it in route.members
            if (at := _died_at(route, dead.get(it), loads[it], now)) is not None
        }
    live = [it for it in route.members if it not in dead]
    spill, past, current = state.spill, state.past, state.current
    if spill and (ending := _ending(route, spill, dead, loads, now)):
        end = {"ended_at": now, "ending": ending, "wait_after": wait_on(spill, loads, now)}
        past, spill = (*past, spill.model_copy(update=end))[-SPILLS_KEPT:], None
    if route.pinned:
        current = route.pinned
    elif spill:
        current = spill.target
    elif loads is not None and live:
        spill = _spill(route, live, loads, now)
        current = spill.target if spill else live[0]
    elif current not in route.members or (live and past is not state.past):
        current = (live or route.members)[0]
    if (current, dead, spill, past) == (state.current, state.dead, state.spill, state.past):
        return state
    dropped = state.dropped
    if route.mirror and state.current not in route.members:
        dropped = dropped or state.current
    return RouteState(
        id=state.id, current=current, dead=dead, spill=spill, past=past, dropped=dropped
    )


def turning_points(route: Route, state: RouteState, loads: Loads) -> Iterator[float]:
    """The moments at which `decide` may change its mind though no load has changed."""
    if state.spill:
        yield state.spill.since + route.return_after
    for died_at in state.dead.values():
        yield died_at + route.revive_after
    for load in loads.values():
        if load.oldest_queued_at is not None and not load.running:
            yield load.oldest_queued_at + route.dead_after
            if load.started_at is not None:
                yield load.started_at + route.dead_quiet


def is_flight(old: RouteState, new: RouteState) -> bool:
    """Whether a decision gives up on a member."""
    bounced = new.past != old.past and new.past[-1].ending == "target_backed_up"
    spilled = new.spill is not None and new.spill is not old.spill
    return bounced or spilled or not new.dead.keys() <= old.dead.keys()


def most_running(route: Route, spill: Spill) -> int:
    """The most that the origin may run for the spill to return."""
    return spill.running * route.return_running_percent // 100


def wait_on(spill: Spill, loads: Loads | None, now: float) -> float | None:
    """The oldest wait on either end of a spill."""
    if loads is None:
        return None
    return max(loads.get(it, Load()).oldest_wait(now) for it in (spill.origin, spill.target))


def _died_at(route: Route, died_at: float | None, load: Load, now: float) -> float | None:
    oldest, started_at = load.oldest_queued_at, load.started_at
    stuck = oldest is not None and oldest + route.dead_after <= now
    if load.running:
        return None
    if died_at is not None and (started_at is None or started_at < died_at):
        return died_at if stuck or now < died_at + route.revive_after else None
    return now if stuck and (started_at is None or started_at + route.dead_quiet <= now) else None


def _ending(
    route: Route, spill: Spill, dead: Mapping[str, float], loads: Loads | None, now: float
) -> Ending | None:
    ends = [it for it in route.members if it in (spill.origin, spill.target)]
    if route.pinned:
        return "pinned"
    if not route.queue_aware or ends != [spill.origin, spill.target]:
        return "edited"
    if loads is None:
        return None
    if spill.origin in dead or spill.target in dead:
        return "origin_dead" if spill.origin in dead else "target_dead"
    origin = loads[spill.origin]
    if loads[spill.target].waited >= route.spill_waited > origin.waited:
        return "target_backed_up"
    drained = (
        spill.since + route.return_after <= now
        and not origin.waited
        and origin.queued <= route.return_queued
        and origin.running <= most_running(route, spill)
    )
    return "drained" if drained else None


def _spill(route: Route, live: list[str], loads: Loads, now: float) -> Spill | None:
    first, load = live[0], loads[live[0]]
    if route.queue_aware and load.waited >= route.spill_waited:
        for later in live[1:]:
            if loads[later].waited <= route.target_waited:
                wait = load.oldest_wait(now)
                return Spill(
                    origin=first, target=later, since=now, running=load.running, wait_before=wait
                )
    return None
