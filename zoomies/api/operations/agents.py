"""Operations on hosts' agents: updating them, and having them check their machines."""

from functools import partial

import trio

from actors.config import updates
from actors.host.messages import CheckNow
from actors.model.errors import Conflict
from actors.model.views import Condition
from zoomies.api.caller import Caller, needs
from zoomies.api.operations import hosts
from zoomies.api.views.agents import CheckupView, RolloutView, update_view
from zoomies.api.views.hosts import UNHEARD, HostView, PriorityView

CHECK_PATIENCE = 15.0


@needs("admin")
async def update(caller: Caller, name: str) -> HostView:
    return hosts.get(caller, (await caller.edit(partial(updates.request, name=name))).id)


@needs("viewer")
def rollout(caller: Caller) -> RolloutView:
    snapshot, mode = caller.snapshot, caller.snapshot.settings.updates.mode
    views = {it.name: update_view(it, caller) for it in snapshot.hosts.values()}
    shown = {name: views[name] for name in sorted(views) if views[name].state != "current"}
    halted = mode == "auto" and any(it.state == "failed" for it in shown.values())
    return RolloutView.model_construct(
        mode=mode, release=snapshot.release, halted=halted, hosts=shown
    )


@needs("operator")
async def check_health(caller: Caller, name: str) -> CheckupView:
    """Waits for a round of checks that is newer than the request."""
    host = caller.snapshot.host(name)

    def condition() -> Condition:
        return caller.board.hosts.get(host.id, UNHEARD).condition

    if caller.board.hosts.get(host.id, UNHEARD).health == "healthy":
        before = condition().checked_at
        caller.fleet.world.tell(host.id, CheckNow())
        with trio.move_on_after(CHECK_PATIENCE):
            while condition().checked_at == before:  # noqa: ASYNC110 (The board wakes nobody.)
                await trio.sleep(0.05)
            fresh = condition()
            return CheckupView.model_construct(checked_at=fresh.checked_at, checks=fresh.checks)
    raise Conflict(
        "host.unanswered",
        f"{host.name} did not answer with its checks: run `zoomies doctor` on that machine",
    )


@needs("operator")
async def check_priority(caller: Caller, name: str) -> PriorityView:
    """An agent measures its machine afresh with each round of checks. A pretend one has neither."""
    host = caller.snapshot.host(name)
    if caller.board.hosts.get(host.id, UNHEARD).condition.checked_at is not None:
        await check_health(caller, host.id)
        await caller.edit(lambda draft: None)  # It queues behind the edit that has the new figures.
    return hosts.priority(caller, host.id)
