"""Operations on hosts' agents: updating them, and having them check their machines."""

from functools import partial

from actors.config import updates
from zoomies.api.caller import Caller, needs
from zoomies.api.operations import hosts
from zoomies.api.views.agents import RolloutView, update_view
from zoomies.api.views.hosts import HostView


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
