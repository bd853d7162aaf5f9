"""Operations on pools, automatic pools and size pins."""

from collections.abc import Iterable, Mapping
from typing import Any

from actors.config import auto_pools, pools
from actors.model.errors import Conflict
from actors.model.host import Host
from actors.model.pool import Pool, PoolSpec
from actors.model.size_pin import SizePin
from actors.model.snapshot import Snapshot
from actors.problems import pool_warnings
from actors.problems.finding import Review
from actors.runtime import now
from actors.sizing.survey import Survey
from zoomies.api.caller import Caller, needs
from zoomies.api.views.common import name_order
from zoomies.api.views.fleet import problem_views
from zoomies.api.views.hosts import UNHEARD
from zoomies.api.views.pools import (
    AutoPoolView,
    HostPull,
    PoolDetail,
    PoolView,
    PrewarmView,
    pool_detail,
    pool_view,
)


@needs("viewer")
def listing(caller: Caller) -> list[PoolView]:
    snapshot = caller.snapshot
    found = sorted(snapshot.visible_pools.values(), key=lambda it: name_order(it.name))
    survey = Review.of(snapshot).survey
    return [pool_view(it, snapshot, caller.board, survey) for it in found]


@needs("viewer")
def get(caller: Caller, name: str) -> PoolDetail:
    return _detail(caller, caller.snapshot.pool(name), caller.snapshot)


def defaults() -> PoolSpec:
    return PoolSpec.model_construct(name="")


@needs("operator")
async def create(caller: Caller, fields: Mapping[str, Any]) -> PoolDetail:
    pool = await caller.edit(lambda draft: pools.create(draft, fields))
    return _detail(caller, pool, caller.snapshot)


@needs("operator")
async def edit(
    caller: Caller, name: str, patch: Mapping[str, Any], confirm: bool, version: int | None = None
) -> PoolDetail:
    pool = await caller.edit(lambda draft: pools.amend(draft, name, patch, confirm, version))
    return _detail(caller, pool, caller.snapshot)


@needs("operator")
def rehearse(
    caller: Caller, name: str | None, fields: Mapping[str, Any], confirm: bool
) -> PoolDetail:
    """What creating a pool would give, or editing the one that is named. Nothing changes."""
    pool, draft = caller.fleet.rehearse(
        lambda it: pools.amend(it, name, fields, confirm) if name else pools.create(it, fields)
    )
    return _detail(caller, pool, draft.snapshot)


@needs("operator")
async def switch(caller: Caller, name: str, enabled: bool) -> PoolDetail:
    pool = await caller.edit(lambda draft: pools.switch(draft, name, enabled))
    return _detail(caller, pool, caller.snapshot)


@needs("operator")
async def delete(caller: Caller, name: str, force: bool) -> None:
    """The deletion stands even when this raises that the pool is still draining."""
    if left := await caller.edit(lambda draft: pools.delete(draft, name, force)):
        raise Conflict(
            "pool.draining",
            f"pool {name} is draining {left} runner(s), and goes when the last has finished; "
            "force the deletion to stop them now",
        )


def _detail(caller: Caller, pool: Pool, snapshot: Snapshot) -> PoolDetail:
    pool = snapshot.pools.get(pool.id, pool)  # The controller may have resized an automatic one.
    warnings = problem_views(pool_warnings(snapshot, pool))
    return pool_detail(
        pool, snapshot, caller.board, _survey(caller.snapshot, snapshot, pool), warnings
    )


def _survey(saved: Snapshot, snapshot: Snapshot, pool: Pool) -> Survey:
    """The one that is kept for the saved fleet, if it tells hosts apart as this pool needs."""
    selected = {key for it in saved.pools.values() for key in it.host_selector}
    same = saved.hosts is snapshot.hosts and saved.settings is snapshot.settings
    if same and selected.issuperset(pool.host_selector):
        return Review.of(saved).survey
    return Survey(snapshot.hosts.values(), [pool], snapshot.settings)


@needs("operator")
async def prewarm(caller: Caller, name: str) -> PrewarmView:
    pool = _with_image(caller.snapshot, name)
    await caller.edit(lambda draft: draft.audit("pool.prewarm", pool.name))
    return _progress(caller, pool, *caller.fleet.prewarm(pool))


@needs("viewer")
def prewarm_progress(caller: Caller, name: str, round: int) -> PrewarmView:
    snapshot = caller.snapshot
    pool = _with_image(snapshot, name)
    fits = Survey(snapshot.hosts.values(), [pool], snapshot.settings).fits(pool)
    hosts = (host for fit in fits if fit.allocation for host in fit.kind.hosts)
    return _progress(caller, pool, round, hosts)


def _with_image(snapshot: Snapshot, name: str) -> Pool:
    pool = snapshot.pool(name)
    if not pool.runner_image(snapshot.settings):
        raise Conflict(
            "pool.no_image", f"pool {pool.name} runs processes, and has no image to pull"
        )
    return pool


def _progress(caller: Caller, pool: Pool, round: int, hosts: Iterable[Host]) -> PrewarmView:
    image, pulls = pool.runner_image(caller.snapshot.settings), []
    for host in sorted(hosts, key=lambda it: name_order(it.name)):
        status = caller.board.hosts.get(host.id, UNHEARD)
        it = next((it for it in status.images if it.image == image and it.round >= round), None)
        if status.health not in ("healthy", "unknown"):
            pulls.append(HostPull(name=host.name, state="unreachable", error=status.health))
        elif it:
            pulls.append(
                HostPull(name=host.name, state=it.state, percent=it.percent, error=it.error)
            )
        else:
            pulls.append(HostPull(name=host.name, state="waiting"))
    done = not any(it.state in ("waiting", "pulling") for it in pulls)
    return PrewarmView(round=round, image=image, done=done, hosts=pulls)


@needs("viewer")
def automatic(caller: Caller) -> list[AutoPoolView]:
    return [
        AutoPoolView(
            name=it.pool.name,
            size_class=it.pool.size_class,
            pool_id=it.pool.id or None,
            labels=it.pool.labels,
            hosts=it.hosts,
            room=it.room,
            max_runners=it.pool.max_runners,
            enabled=it.pool.enabled,
            blocked=it.blocked or it.unfit or None,
        )
        for it in auto_pools.propose(caller.snapshot, caller.board, now())
    ]


@needs("viewer")
def pins(caller: Caller) -> list[SizePin]:
    found = caller.snapshot.size_pins.values()
    return sorted(found, key=lambda it: (it.repository, it.workflow, it.job))


@needs("operator")
async def pin(caller: Caller, fields: Mapping[str, Any]) -> SizePin:
    return await caller.edit(lambda draft: pools.pin(draft, fields))


@needs("operator")
async def unpin(caller: Caller, id: str) -> None:
    await caller.edit(lambda draft: pools.unpin(draft, id))
