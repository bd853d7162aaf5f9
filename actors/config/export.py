"""Writes a running fleet as the tables of a fleet file, without defaults or secrets."""

from collections.abc import Iterable
from typing import Any

from actors.config.auto_adjust import is_kept
from actors.config.hosts import TYPED_FIGURES
from actors.model.fleet_file import EDITABLE_WHEN_AUTOMATIC, STORED
from actors.model.host import Host, HostSpec
from actors.model.pool import Pool, PoolSpec
from actors.model.route import Route, RouteSpec
from actors.model.schema import Spec, nest
from actors.model.size_pin import SizePinSpec
from actors.model.snapshot import Snapshot


def export(snapshot: Snapshot) -> dict[str, Any]:
    stored: dict[str, Any] = {key: it.value for key, it in sorted(snapshot.stored_settings.items())}
    if "runners.env" in stored:
        stored["runners.env"] = dict.fromkeys(stored["runners.env"], STORED)
    pools = (it for it in snapshot.pools.values() if not it.deleting)
    pins = sorted(snapshot.size_pins.values(), key=lambda it: it.jobs)
    entries = {
        "hosts": _by_name(_host(it, snapshot) for it in snapshot.hosts.values()),
        "pools": _by_name(_pool(it, snapshot) for it in pools),
        "routes": _by_name(_route(it, snapshot) for it in snapshot.routes.values()),
        "size_pins": [_stated(it, SizePinSpec.model_fields) for it in pins],
    }
    return nest(stored) | {name: it for name, it in entries.items() if it}


def _by_name(entries: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(entries, key=lambda it: it["name"].lower())


def _stated(document: Spec, keys: Iterable[str]) -> dict[str, Any]:
    return document.model_dump(
        mode="json", include=set(keys), exclude_defaults=True, exclude_none=True
    )


def _host(host: Host, snapshot: Snapshot) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": host.name, "capacity": host.capacity}
    entry |= _stated(host, [*HostSpec.model_fields, "embedded", "machine"])
    if is_kept(host, snapshot.settings):  # Its figures are the controller's, but for a pause.
        entry = {key: it for key, it in entry.items() if key not in TYPED_FIGURES or it == 0}
    for passing in ("unavailable", "version"):
        entry["machine"].pop(passing, None)
    return entry


def _route(route: Route, snapshot: Snapshot) -> dict[str, Any]:
    target = snapshot.installations[route.installation].target
    return _stated(route, RouteSpec.model_fields) | {"installation": target}


def _pool(pool: Pool, snapshot: Snapshot) -> dict[str, Any]:
    if pool.size_class:
        return {"name": pool.name, "auto": {}} | _stated(pool, EDITABLE_WHEN_AUTOMATIC)
    entry = _stated(pool, PoolSpec.model_fields)
    entry["installation"] = snapshot.installations[pool.installation].target
    if pool.env:
        entry["env"] = dict.fromkeys(pool.env, STORED)
    return entry
