"""Edits to installations."""

from collections.abc import Mapping
from typing import Any

from actors.config.draft import Draft, differences
from actors.config.pools import check_cache
from actors.model.errors import Conflict, Invalid
from actors.model.installation import Installation, InstallationSpec
from actors.model.schema import patched, validate
from actors.model.snapshot import Snapshot, named


def add(draft: Draft, fields: Mapping[str, Any]) -> Installation:
    spec = validate(InstallationSpec, patched(InstallationSpec, {}, fields))
    refuse_twin(draft.snapshot, spec.target)
    installation = _with_url(draft, Installation(**dict(spec), id=draft.new_id("ins")))
    draft.put(installation)
    draft.audit("installation.add", installation.target, installation_id=installation.id)
    return installation


def refuse_twin(snapshot: Snapshot, target: str) -> None:
    if twin := named(snapshot.installations.values(), target):
        raise Conflict(
            "installation.exists",
            f"{twin.target} is installed already; change it with `zoomies installations edit`",
            "target",
        )


def edit(draft: Draft, name: str, patch: Mapping[str, Any]) -> Installation:
    """A new credential of the other kind replaces the old one."""
    old = draft.snapshot.installation(name)
    current = {key: value for key, value in old if key != "id"}
    if patch.get("token"):
        current |= {"app_id": None, "private_key": None}
    elif patch.get("private_key"):
        current["token"] = None
    spec = validate(InstallationSpec, patched(InstallationSpec, current, patch))
    new = _with_url(draft, old.model_copy(update=dict(spec)))
    if new.target.lower() != old.target.lower():
        raise Invalid("cannot change; add another installation instead", "target")
    if new.api_url != old.api_url and not (patch.get("token") or patch.get("private_key")):
        raise Invalid("give the credential again, since it would go to another server", "api_url")
    for pool in draft.snapshot.visible_pools.values():
        if pool.installation == old.id:
            check_cache(pool, new)
    if new != old:
        draft.put(new)
        draft.audit("installation.edit", new.target, **differences(InstallationSpec, old, new))
    return new


def delete(draft: Draft, name: str) -> None:
    installation = draft.snapshot.installation(name)
    pools = [it for it in draft.snapshot.pools.values() if it.installation == installation.id]
    status = draft.board.pools
    blocking = [
        it.name
        for it in pools
        if (it.id in status and status[it.id].live) or not (it.deleting or it.size_class)
    ]
    if blocking:
        raise Conflict(
            "installation.has_pools",
            f"{installation.target} still has pools ({', '.join(blocking)}); delete them first",
        )
    routes = [
        it.name for it in draft.snapshot.routes.values() if it.installation == installation.id
    ]
    if routes:
        raise Conflict(
            "installation.has_routes",
            f"{installation.target} still has routes ({', '.join(routes)}); delete them first",
        )
    draft.delete(installation, *pools)
    draft.audit("installation.delete", installation.target)


def _with_url(draft: Draft, installation: Installation) -> Installation:
    url = installation.api_url or draft.snapshot.settings.github.api_base_url
    return installation.model_copy(update={"api_url": url.rstrip("/")})
