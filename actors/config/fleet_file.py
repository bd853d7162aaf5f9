"""Makes a running fleet match a file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from actors.config import hosts, pools, routes, settings
from actors.config.auto_adjust import is_kept
from actors.config.draft import Draft, differences, redacted
from actors.config.stranding import refuse_stranding
from actors.config.upkeep import Upkeep
from actors.model.errors import Conflict, Invalid
from actors.model.fleet_file import (
    AUTOMATIC_NAMES,
    EDITABLE_WHEN_AUTOMATIC,
    STORED,
    FleetFile,
    HostEntry,
    PoolEntry,
)
from actors.model.host import Host, HostSpec
from actors.model.pool import Pool, PoolSpec
from actors.model.route import RouteSpec
from actors.model.settings import Settings
from actors.model.snapshot import named

HOST_KEYS = frozenset(HostSpec.model_fields)


@dataclass(frozen=True, slots=True)
class Step:
    action: Literal["create", "change", "delete"]
    kind: Literal["setting", "host", "pool", "route", "size_pin"]
    name: str
    changes: Mapping[str, list[object]] = field(default_factory=dict)  # Old and new, by key.


@dataclass(slots=True)
class Plan:
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What was skipped or left alone, and why.


def apply(draft: Draft, file: FleetFile, prune: bool = False, confirm: bool = False) -> Plan:
    """A key that the file leaves out goes back to its default. Only `prune` deletes."""
    before, plan = draft.snapshot, Plan()
    _set_settings(draft, file, plan)
    _set_hosts(draft, file, plan, before.settings)
    _drop_others(draft, file, plan, prune)
    for entry in file.pools:
        if not entry.automatic:
            with within("pools", entry.name):
                _set_pool(draft, entry, plan)
    set_pins(draft, file, plan, prune)
    tune_automatic(draft, file, plan)
    _set_routes(draft, file, plan, prune)
    if plan.steps and not confirm:
        if not file.model_fields_set:
            raise Conflict(
                "fleet_file.empty",
                "the file is empty, as a failed export leaves it; "
                "if you do mean to clear the fleet, confirm (--confirm, or ?confirm=true)",
            )
        end = Draft(draft.snapshot, draft.board, draft.now, draft.random)
        Upkeep().run(end)
        refuse_stranding(before, end.snapshot)
    return plan


@contextmanager
def within(table: str, name: str) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise Invalid(error.cause, f"{table}[{name}].{error.field or ''}".rstrip(".")) from None


def settings_of(file: FleetFile) -> dict[str, object]:
    tables = file.model_dump(include=set(Settings.model_fields), exclude_unset=True)
    return {f"{name}.{key}": it for name, table in tables.items() for key, it in table.items()}


def typed_fields(entry: HostEntry) -> dict[str, Any]:
    return entry.model_dump(include=set(HOST_KEYS), exclude_unset=True)


def _unmasked(env: Mapping[str, str], stored: Any, place: str, plan: Plan) -> dict[str, str]:
    missing = [name for name, value in env.items() if value == STORED and name not in stored]
    plan.notes += (f"{place}.{name} has no stored value, and was skipped" for name in missing)
    return {
        name: stored[name] if value == STORED else value
        for name, value in env.items()
        if name not in missing
    }


def _set_settings(draft: Draft, file: FleetFile, plan: Plan) -> None:
    old = {key: it.value for key, it in draft.snapshot.stored_settings.items()}
    values = dict.fromkeys(old) | settings_of(file)
    if file.runners.env:
        stored = old.get("runners.env", {})
        values["runners.env"] = _unmasked(file.runners.env, stored, "runners.env", plan) or None
    settings.change(draft, values)
    new = {key: it.value for key, it in draft.snapshot.stored_settings.items()}
    for key in values:
        if old.get(key) != new.get(key):
            change = {"value": [redacted(key, it.get(key)) for it in (old, new)]}
            plan.steps.append(Step("change", "setting", key, change))
        if key in new and key in draft.snapshot.environment:
            plan.notes.append(f"{key} is stored, but the controller's environment overrides it")


def _set_hosts(draft: Draft, file: FleetFile, plan: Plan, earlier: Settings) -> None:
    joined = {it.name.lower(): it for it in draft.snapshot.hosts.values()}
    edits = []
    for name, entry in file.each_host():
        if not (old := joined.get(name.lower())):
            plan.notes.append(f"host {name} has not joined, and was skipped")
            continue
        patch = _host_patch(
            old, typed_fields(entry) | {"name": name}, earlier, draft.snapshot.settings
        )
        with within("hosts", name):
            host, changes = hosts.revise(draft, old, patch)
        if changes:
            edits.append(host)
            plan.steps.append(Step("change", "host", name, changes))
    if edits:
        draft.put(*edits)


def _host_patch(old: Host, given: dict[str, Any], was: Settings, now: Settings) -> dict[str, Any]:
    patch: dict[str, Any] = dict.fromkeys(HOST_KEYS) | given
    patch["priority"] = {"override": None} | given.get("priority", {})
    typed = {key: given[key] for key in hosts.TYPED_FIGURES if given.get(key)}
    # TOML has no null, so a host that follows a fleet with auto-adjust off is written this way too.
    as_exported = old.auto_adjust is None and not now.scheduler.host_auto_adjust
    as_exported = as_exported and all(getattr(old, key) == it for key, it in typed.items())
    if typed and "auto_adjust" not in given and not as_exported:
        patch["auto_adjust"] = False
    new = old.model_copy(update={"auto_adjust": patch["auto_adjust"]})
    if is_kept(old, was) and is_kept(new, now):  # The figures are the controller's, bar a pause.
        pausing = 0 in (old.capacity, patch["capacity"])
        for key in hosts.TYPED_FIGURES:
            if key != "capacity" or not pausing:
                del patch[key]
    return patch


def _set_pool(draft: Draft, entry: PoolEntry, plan: Plan) -> None:
    old = named(draft.snapshot.visible_pools.values(), entry.name)
    if old and old.size_class:
        raise Conflict(
            "pool.automatic",
            f"the controller keeps pool {old.name}; add an `auto` table, or rename the entry",
        )
    env = _unmasked(entry.env, old.env if old else {}, f"pools[{entry.name}].env", plan)
    fields = entry.model_dump() | {"env": env}
    if not old:
        blank = PoolSpec(name=entry.name)
        changes = differences(PoolSpec, blank, pools.create(draft, fields))
        del changes["installation"]
        plan.steps.append(Step("create", "pool", entry.name, changes))
    elif changes := differences(PoolSpec, old, pools.edit(draft, old.id, fields, confirm=True)):
        plan.steps.append(Step("change", "pool", entry.name, changes))


def tune_automatic(draft: Draft, file: FleetFile, plan: Plan) -> None:
    entries = [it for it in file.pools if it.automatic]
    if entries:
        Upkeep().run(draft)  # The file may have only now turned automatic pools on.
    for entry in entries:
        old = named(draft.snapshot.visible_pools.values(), entry.name)
        if not old and entry.name.lower() in AUTOMATIC_NAMES:
            plan.notes.append(f"there is no automatic pool {entry.name} yet, so it was skipped")
            continue
        with within("pools", entry.name):
            if not old or not old.size_class:
                raise Invalid(pools.ONLY_AUTOMATIC, "auto")
            patch = entry.model_dump(include=set(EDITABLE_WHEN_AUTOMATIC))
            new = pools.edit(draft, old.id, patch, confirm=True)
        if changes := differences(PoolSpec, old, new):
            plan.steps.append(Step("change", "pool", old.name, changes))


def _drop_others(draft: Draft, file: FleetFile, plan: Plan, prune: bool) -> None:
    snapshot = draft.snapshot
    kept_by_controller = snapshot.settings.scheduler.auto_pools == "on"
    pool_names = {it.name.lower() for it in file.pools}
    host_names = {name.lower() for name, _ in file.each_host()}
    others: list[Pool | Host] = [
        it
        for it in snapshot.visible_pools.values()
        if not (it.name.lower() in pool_names or it.deleting)
        and not (it.size_class and kept_by_controller)
    ]
    # The controller's own machine would only join again.
    others += (
        it for it in snapshot.hosts.values() if not (it.name.lower() in host_names or it.embedded)
    )
    for other in others:
        kind: Literal["pool", "host"] = "pool" if isinstance(other, Pool) else "host"
        if prune:
            (pools.delete if kind == "pool" else hosts.delete)(draft, other.id)
            plan.steps.append(Step("delete", kind, other.name))
        else:
            plan.notes.append(f"{kind} {other.name} is not in the file; --prune deletes it")


def _set_routes(draft: Draft, file: FleetFile, plan: Plan, prune: bool) -> None:
    """A pin is no part of the file, and stays."""
    for other in list(draft.snapshot.routes.values()):
        if named(file.routes, other.name):
            continue
        if prune:
            routes.delete(draft, other.id)
            plan.steps.append(Step("delete", "route", other.name))
        else:
            plan.notes.append(f"route {other.name} is not in the file; --prune deletes it")
    for spec in file.routes:
        old, fields = named(draft.snapshot.routes.values(), spec.name), spec.model_dump()
        with within("routes", spec.name):
            new = routes.edit(draft, old.id, fields) if old else routes.create(draft, fields)
        blank = RouteSpec.model_construct(name=new.name, members=(), installation=new.installation)
        if changes := differences(RouteSpec, old or blank, new):
            plan.steps.append(Step("change" if old else "create", "route", spec.name, changes))


def set_pins(draft: Draft, file: FleetFile, plan: Plan, prune: bool) -> None:
    others = {it.jobs: it for it in draft.snapshot.size_pins.values()}
    for spec in file.size_pins:
        old = others.pop(spec.jobs, None)
        if not old or old.size_class != spec.size_class:
            pools.pin(draft, spec.model_dump())
            change: list[object] = [old.size_class if old else None, spec.size_class]
            action: Literal["change", "create"] = "change" if old else "create"
            plan.steps.append(Step(action, "size_pin", spec.name, {"size_class": change}))
    for pin in others.values():
        if prune:
            pools.unpin(draft, pin.id)
            plan.steps.append(Step("delete", "size_pin", pin.name))
        else:
            plan.notes.append(f"size pin {pin.name} is not in the file; --prune deletes it")
