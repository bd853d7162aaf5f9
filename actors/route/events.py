"""The audit events that tell of a change in a route's state."""

from collections.abc import Iterator
from dataclasses import asdict

from actors.model.route import Route, RouteState, RouteStatus
from actors.route.account import accounts

RETURNS = ("drained", "target_backed_up", "target_dead")
Told = tuple[str, dict[str, object]]


def changes(route: Route, old: RouteState, status: RouteStatus, now: float) -> Iterator[Told]:
    new, at = status.state, old.current
    for member in route.members:
        if (member in new.dead) != (member in old.dead):
            yield "route.dead" if member in new.dead else "route.live", {"member": member}
    if old.spill and new.past != old.past:
        spill, account = accounts(status, now)[bool(new.spill)]
        bill = {"reason": spill.ending, "lasted_s": round(now - spill.since, 3), **asdict(account)}
        if spill.ending in RETURNS:
            at = new.spill.origin if new.spill else new.current
            yield "route.return", {"from": spill.target, "to": at, **bill}
        else:
            yield "route.spill_end", {"from": spill.origin, "to": spill.target, **bill}
    if new.spill and new.spill is not old.spill:
        origin, target = new.spill.origin, new.spill.target
        load = status.loads[origin]
        evidence = {"queued": load.queued, "running": load.running, "waited": load.waited}
        yield "route.spill", {"from": origin, "to": target, **evidence}
    elif at and at != new.current:
        yield "route.move", {"from": at, "to": new.current}
