"""Pools: the list, a pool's own page, and what can be done to one with a single press."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from starlette.responses import Response

from actors.model.errors import Conflict
from zoomies.api.operations import pools, work
from zoomies.api.views.pools import SizeOnHost
from zoomies.web.ask import Ask, Routes, page_of
from zoomies.web.questions import confirm

routes = Routes()
ROWS = 50
RUNNERS = 10
_FIGURES = attrgetter(*(it for it in SizeOnHost.model_fields if it not in ("id", "name")))


@dataclass(frozen=True, slots=True)
class Alike:
    """Hosts on which a pool's runner is the same, so that a thousand of them are one row."""

    size: SizeOnHost
    hosts: list[SizeOnHost]


def alike(sizes: Iterable[SizeOnHost]) -> list[Alike]:
    groups: dict[object, Alike] = {}
    for it in sizes:
        if (key := _FIGURES(it)) not in groups:
            groups[key] = Alike(it, [])
        groups[key].hosts.append(it)
    return sorted(groups.values(), key=lambda it: (not it.size.room, -len(it.hosts)))


@routes.page("/pools")
async def listing(ask: Ask) -> Response:
    caller = ask.caller
    page = page_of(pools.listing(caller), ROWS, ask.offset(ROWS))
    automatic = caller.snapshot.settings.scheduler.auto_pools != "off"
    proposed = pools.automatic(caller) if automatic else []
    return ask.page("pools/list", page=page, proposed=proposed, pins=pools.pins(caller))


@routes.page("/pools/{id}")
async def one(ask: Ask) -> Response:
    caller, pool = ask.caller, pools.get(ask.caller, ask.id)
    profiled = any(
        it.floor_cpus or it.floor_memory_mb or it.ceiling_cpus or it.ceiling_memory_mb
        for it in pool.hosts
    ) or any(
        it.runner_profile.standard.cpus or it.runner_profile.standard.memory_mb
        for it in caller.snapshot.hosts.values()
    )
    chosen = pool.size_from_profile or profiled or not pool.room
    return ask.page(
        "pools/one",
        pool=pool,
        sizes=alike(pool.hosts) if chosen and caller.may("operator") else [],
        runners=await work.runners(caller, "live", pool.id, None, RUNNERS, ask.offset(RUNNERS)),
    )


@routes.action("/pools/{id}/enable", "operator")
async def enable(ask: Ask) -> Response:
    pool = await pools.switch(ask.caller, ask.id, True)
    return ask.done(f"{pool.name} is enabled.")


@routes.action("/pools/{id}/disable", "operator")
async def disable(ask: Ask) -> Response:
    pool = await pools.switch(ask.caller, ask.id, False)
    return ask.done(f"{pool.name} is disabled. Running jobs finish, and nothing new starts.")


@routes.action("/pools/{id}/prewarm", "operator")
async def prewarm(ask: Ask) -> Response:
    started = await pools.prewarm(ask.caller, ask.id)
    return ask.done(to=f"/pools/{ask.caller.snapshot.pool(ask.id).id}/prewarm/{started.round}")


@routes.page("/pools/{id}/prewarm/{round:int}")
async def prewarm_progress(ask: Ask) -> Response:
    progress = pools.prewarm_progress(ask.caller, ask.id, ask.request.path_params["round"])
    return ask.page("pools/prewarm", pool=ask.caller.snapshot.pool(ask.id), progress=progress)


@routes.action("/pools/{id}/advice", "operator")
async def take_advice(ask: Ask) -> Response:
    """Sets the sidecar's shares that a problem proposes, and nothing else."""
    keys = ("daemon_cpu_share_percent", "daemon_memory_share_percent")
    shares = {key: ask.fields[key] for key in keys if key in ask.fields}
    pool = await pools.edit(ask.caller, ask.id, {"resources": shares}, False)
    return ask.done(f"New runners of {pool.name} get the new shares.")


@routes.form("/pools/{id}/delete", "operator")
async def delete(ask: Ask) -> Response:
    pool = ask.caller.snapshot.pool(ask.id)

    async def act() -> None:
        try:
            await pools.delete(ask.caller, pool.id, ask.confirmed)
        except Conflict as refusal:
            if pool.deleting or refusal.code != "pool.draining":
                raise

    return await confirm(
        ask,
        "Delete",
        pool.name,
        "Running jobs finish first. To keep its settings, disable it instead.",
        act,
        f"Deleted {pool.name}. It goes with its last runner.",
        to="/pools",
        anyway="Stop its jobs now" if pool.deleting else "",
    )
