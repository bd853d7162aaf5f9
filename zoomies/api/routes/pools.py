"""/pools, /auto-pools and /size-pins"""

from fastapi import APIRouter

from actors.model.pool import PoolSpec
from actors.model.size_pin import SizePin, SizePinSpec
from zoomies.api.operations import pools
from zoomies.api.routes.parameters import Asker, Fields, Name, takes
from zoomies.api.views.common import Items
from zoomies.api.views.pools import AutoPoolView, PoolDetail, PoolView, PrewarmView

router = APIRouter(tags=["pools"])


@router.get("/pools")
async def list_pools(caller: Asker) -> Items[PoolView]:
    return Items[PoolView](items=pools.listing(caller))


@router.post("/pools", status_code=201, openapi_extra=takes(PoolSpec))
async def create_pool(caller: Asker, fields: Fields) -> PoolDetail:
    return await pools.create(caller, fields)


@router.get("/pools/defaults")
async def pool_defaults() -> PoolSpec:
    return pools.defaults()


@router.post("/pools/validate", openapi_extra=takes(PoolSpec, patch=True))
async def validate_pool(
    caller: Asker, fields: Fields, pool: str | None = None, confirm: bool = False
) -> PoolDetail:
    """A dry run of creating a pool, or of editing the one that `pool` names."""
    return pools.rehearse(caller, pool, fields, confirm)


@router.get("/pools/{id}")
async def get_pool(caller: Asker, id: Name) -> PoolDetail:
    return pools.get(caller, id)


@router.patch("/pools/{id}", openapi_extra=takes(PoolSpec, patch=True))
async def edit_pool(
    caller: Asker, id: Name, patch: Fields, confirm: bool = False, version: int | None = None
) -> PoolDetail:
    """An edit that leaves the pool no host that could run it needs `confirm`.

    With `version`, it answers 409 `pool.changed` if the pool has been edited since.
    """
    return await pools.edit(caller, id, patch, confirm, version)


@router.delete("/pools/{id}", status_code=204)
async def delete_pool(caller: Asker, id: Name, force: bool = False) -> None:
    """Answers 409 `pool.draining` while runners are left. The pool goes when they have."""
    await pools.delete(caller, id, force)


@router.post("/pools/{id}/enable")
async def enable_pool(caller: Asker, id: Name) -> PoolDetail:
    return await pools.switch(caller, id, True)


@router.post("/pools/{id}/disable")
async def disable_pool(caller: Asker, id: Name) -> PoolDetail:
    return await pools.switch(caller, id, False)


@router.post("/pools/{id}/prewarm", status_code=202)
async def prewarm_pool(caller: Asker, id: Name) -> PrewarmView:
    return await pools.prewarm(caller, id)


@router.get("/pools/{id}/prewarm")
async def prewarm_progress(caller: Asker, id: Name, round: int = 0) -> PrewarmView:
    return pools.prewarm_progress(caller, id, round)


@router.get("/auto-pools")
async def list_auto_pools(caller: Asker) -> Items[AutoPoolView]:
    return Items[AutoPoolView](items=pools.automatic(caller))


@router.get("/size-pins")
async def list_size_pins(caller: Asker) -> Items[SizePin]:
    return Items[SizePin](items=pools.pins(caller))


@router.post("/size-pins", status_code=201, openapi_extra=takes(SizePinSpec))
async def set_size_pin(caller: Asker, fields: Fields) -> SizePin:
    """Replaces any pin on the same jobs."""
    return await pools.pin(caller, fields)


@router.delete("/size-pins/{id}", status_code=204)
async def delete_size_pin(caller: Asker, id: Name) -> None:
    await pools.unpin(caller, id)
