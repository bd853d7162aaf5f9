"""Edits to pools, and to the pins that steer jobs among the automatic ones."""

from collections.abc import Mapping
from typing import Any

from actors.config.draft import Draft, differences
from actors.config.environment import merged
from actors.config.stranding import refuse_stranding
from actors.model.errors import Conflict, Invalid, NotFound
from actors.model.fleet_file import EDITABLE_WHEN_AUTOMATIC, MOST_POOLS
from actors.model.installation import Installation
from actors.model.pool import Auto, Pool, PoolSpec
from actors.model.schema import patched, validate
from actors.model.size_pin import SizePin, SizePinSpec
from actors.model.snapshot import Snapshot, named

ONLY_AUTOMATIC = "applies only to automatic pools; use min_runners and max_runners"


def create(draft: Draft, fields: Mapping[str, Any]) -> Pool:
    spec = validate(PoolSpec, patched(PoolSpec, {}, fields))
    if len(draft.snapshot.pools) >= MOST_POOLS:
        raise Conflict("limit", f"a controller holds at most {MOST_POOLS} pools; delete one first")
    pool = _checked(draft.snapshot, Pool.model_construct(**dict(spec), id=draft.new_id("pool")))
    draft.put(pool)
    draft.audit("pool.create", pool.name, pool_id=pool.id)
    return pool


def edit(
    draft: Draft,
    name: str,
    patch: Mapping[str, Any],
    confirm: bool = False,
    version: int | None = None,
) -> Pool:
    """With `version`, only a pool that nobody has edited since that one is changed."""
    before = draft.snapshot
    old = before.pool(name)
    if old.deleting:
        raise Conflict("pool.draining", f"pool {old.name} is being deleted")
    if version not in (None, old.version):
        raise Conflict(
            "pool.changed",
            f"someone has changed pool {old.name} since you read it, and it is now at version "
            f"{old.version}; look at it again, then repeat your change",
        )
    current = old.model_dump(include=set(PoolSpec.model_fields))
    spec = validate(PoolSpec, patched(PoolSpec, current, patch))
    if not spec.installation:
        spec = spec.model_copy(update={"installation": old.installation})
    pool = _checked(before, old.model_copy(update=dict(spec, version=old.version + 1)))
    changes = differences(PoolSpec, old, pool)
    if not changes:
        return old
    if "installation" in changes and _live(draft, old):
        raise Conflict(
            "pool.has_runners",
            f"pool {old.name} has runners registered with its installation; disable it first",
            "installation",
        )
    editable = (*EDITABLE_WHEN_AUTOMATIC, *(() if _is_kept(before, old) else ("enabled",)))
    for key in changes if old.size_class else ():
        if key.partition(".")[0] not in editable:
            only = ", ".join(editable)
            raise Invalid(f"the controller keeps pool {old.name}; only {only} can be set", key)
    draft.put(pool)
    if not confirm:
        refuse_stranding(before, draft.snapshot, [pool.id])
    switched = "pool.enable" if pool.enabled else "pool.disable"
    draft.audit(switched if list(changes) == ["enabled"] else "pool.edit", pool.name, **changes)
    return pool


def amend(
    draft: Draft,
    name: str,
    patch: Mapping[str, Any],
    confirm: bool = False,
    version: int | None = None,
) -> Pool:
    """As `edit`, but the variables that it names are added to those that the pool has."""
    return edit(draft, name, merged(patch, "env", draft.snapshot.pool(name).env), confirm, version)


def switch(draft: Draft, name: str, enabled: bool) -> Pool:
    """An automatic pool is paused instead, since the controller decides whether it is enabled."""
    pool = draft.snapshot.pool(name)
    patch: dict[str, object] = {"auto": {"paused": not enabled}} if pool.size_class else {}
    if not _is_kept(draft.snapshot, pool):
        patch["enabled"] = enabled
    elif enabled and not (pool.enabled or pool.auto.paused):
        raise Conflict(
            "pool.automatic",
            f"pool {pool.name} is off because no host has room for it; see `zoomies auto-pools`",
        )
    return edit(draft, name, patch)


def _is_kept(snapshot: Snapshot, pool: Pool) -> bool:
    return bool(pool.size_class) and snapshot.settings.scheduler.auto_pools == "on"


def delete(draft: Draft, name: str, force: bool = False) -> int:
    """Returns how many runners the pool has to drain before it goes. Force stops them instead."""
    pool = draft.snapshot.pool(name)
    if _is_kept(draft.snapshot, pool):
        raise Conflict(
            "pool.automatic",
            f"the controller keeps pool {pool.name}; pause it, or turn scheduler.auto_pools off",
        )
    if force or not pool.deleting:
        draft.put(pool.model_copy(update={"deleting": "force" if force else "drain"}))
        draft.audit("pool.delete", pool.name, force=force)
    return 0 if force else _live(draft, pool)


def hide(draft: Draft, pool_id: str) -> None:
    """Frees the name of a deleted pool that has no live runner left."""
    if pool := draft.snapshot.visible_pools.get(pool_id):
        draft.put(pool.model_copy(update={"deleting": "done"}))


def forget(draft: Draft, pool_id: str) -> None:
    if pool := draft.snapshot.pools.get(pool_id):
        draft.delete(pool)


def _live(draft: Draft, pool: Pool) -> int:
    status = draft.board.pools.get(pool.id)
    return status.live if status else 0


def _checked(snapshot: Snapshot, pool: Pool) -> Pool:
    """Holds a pool against the rest of the fleet, and turns its installation's name into an id."""
    twin = named(snapshot.visible_pools.values(), pool.name)
    if twin and twin.id != pool.id:
        raise Conflict("pool.name_taken", f"there is already a pool named {twin.name}", "name")
    if pool.auto != Auto() and not pool.size_class:
        raise Invalid(ONLY_AUTOMATIC, "auto")
    installation = installation_for(snapshot, pool.installation)
    check_cache(pool, installation)
    return pool.model_copy(update={"installation": installation.id})


def installation_for(snapshot: Snapshot, name: str) -> Installation:
    installations = list(snapshot.installations.values())
    if not installations:
        raise Invalid("there is none yet; run `zoomies installations add` first", "installation")
    if not name and len(installations) > 1:
        choices = ", ".join(it.target for it in installations)
        raise Invalid(f"say which one: {choices}", "installation")
    try:
        return snapshot.installation(name) if name else installations[0]
    except NotFound as error:
        raise Invalid(error.message, "installation") from None


def check_cache(pool: PoolSpec, installation: Installation) -> None:
    cache = pool.cache
    if cache.enabled and installation.allow_public:
        raise Invalid(
            f"{installation.target} admits public repositories, so a stranger's pull request could "
            f"poison the cache of pool {pool.name}; turn one of the two off",
            "cache.enabled",
        )
    if cache.enabled and cache.scope == "repository":
        if installation.is_organisation and not cache.repository:
            raise Invalid(
                "name the repository whose cache it is, or set cache.scope to pool",
                "cache.repository",
            )
        if cache.repository and not installation.covers(cache.repository):
            raise Invalid(f"is not in {installation.target}", "cache.repository")


def pin(draft: Draft, fields: Mapping[str, Any]) -> SizePin:
    """Replaces any pin on the same jobs."""
    spec = validate(SizePinSpec, fields)
    old = next((it for it in draft.snapshot.size_pins.values() if it.jobs == spec.jobs), None)
    new = SizePin(**dict(spec), id=old.id if old else draft.new_id("pin"))
    draft.put(new)
    draft.audit("size_pin.set", spec.repository, **spec.model_dump())
    return new


def unpin(draft: Draft, id: str) -> None:
    if not (old := draft.snapshot.size_pins.get(id)):
        raise NotFound(f"there is no size pin {id!r}")
    draft.delete(old)
    draft.audit("size_pin.delete", old.repository, **old.model_dump())
