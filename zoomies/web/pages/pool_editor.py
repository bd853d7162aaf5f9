"""The pool editor: one form, drawn again with the controller's verdict at each change."""

from functools import partial
from itertools import islice
from typing import Any

from starlette.responses import Response

from actors.config import pools as stored
from actors.model.fleet_file import EDITABLE_WHEN_AUTOMATIC
from actors.model.pool import Pool, PoolSpec
from actors.model.schema import nest
from actors.sizing.folders import ASKED
from actors.sizing.shape import shape_of
from zoomies.api.operations import hosts, pools
from zoomies.api.views.pools import PoolDetail, SizeOnHost
from zoomies.web.ask import Ask, Routes
from zoomies.web.forms import Form, drop_missing
from zoomies.web.levers import Lever, levers
from zoomies.web.pages.pools import alike
from zoomies.web.what_if import what_if

routes = Routes()
UNNAMED = "(unnamed)"  # Stands in for the name, so that all else can be judged without one.
SIZE = ("resources.cpus", "resources.memory_mb")
SHARES = ("daemon_cpu_share_percent", "daemon_memory_share_percent")
SECTIONS = {  # A field that none of them names is the runner's.
    "name": ("name", "labels", "installation", "no_default_labels", "docker_mode"),
    "hosts": ("host_selector",),
    "runner": (),
    "size": ("size_from_profile", "resources", "cpu_burst", "memory_burst"),
    "scaling": (
        "enabled", "min_runners", "max_runners", "idle_timeout", "priority", "auto",
        "warm_schedule", "time_zone",
        "repository_scale_up_limit", "provision_timeout", "drain_timeout", "max_runner_lifetime",
        "scale_up_delay", "docker_wait", "scale_set",
    ),
    "speed": ("tmpfs", "cache"),
}  # fmt: skip
_HOMES = {field: section for section, fields in SECTIONS.items() for field in fields}


@routes.form("/pools/new", "operator")
async def create(ask: Ask) -> Response:
    form = Form(PoolSpec, pools.defaults().model_dump(mode="json"), ask.fields)
    if not ask.intent:
        first = next(iter(ask.caller.snapshot.installations), "")
        form.offer("installation", first)
        form.offer("labels", ask.query("labels"))
    return await _editor(ask, form, None)


@routes.form("/pools/{id}/edit", "operator")
async def edit(ask: Ask) -> Response:
    pool = ask.caller.snapshot.pool(ask.id)
    shown = pool.model_dump(mode="json") | {"env": dict.fromkeys(pool.env, "")}
    return await _editor(ask, Form(PoolSpec, shown, ask.fields), pool.id)


async def _editor(ask: Ask, form: Form, id: str | None) -> Response:
    caller, old = ask.caller, ask.caller.snapshot.pools.get(id or "")
    sizing = _settle_sizing(ask, form)
    if old and old.size_class:
        form.locked = {
            it for it in form.controls if it.split(".")[0] not in EDITABLE_WHEN_AUTOMATIC
        }
    if ask.intent.startswith("fit "):
        host_id, _, capacity = ask.intent.removeprefix("fit ").partition(" ")
        with form.catching():
            await hosts.edit(caller, host_id, {"capacity": capacity})
    for folder in ASKED:  # A folder that is being turned on starts as automatic.
        if f"tmpfs.{folder}.enabled" in form.edited:
            form.offer(f"tmpfs.{folder}.auto", form.texts[f"tmpfs.{folder}.enabled"])

    def whole(patch: dict[str, Any]) -> dict[str, Any]:
        drop_missing(patch.get("env"), old.env if old else {})
        return patch if old else {"name": UNNAMED} | patch

    async def attempt(patch: dict[str, Any], confirm: bool) -> PoolDetail:
        return pools.rehearse(caller, id, whole(patch), confirm)

    pool, replay = await form.rehearse(attempt, form.edited), None
    if pool and not old and not ask.saving and _follow_the_fleet(form, pool, sizing):
        form.errors.clear()
        pool = await form.rehearse(attempt, form.edited)
    if ask.saving and not form.texts["name"]:
        form.errors["name"] = "a pool needs a name"
    socket = form.texts["docker_mode"] == "host-socket" and "docker_mode" in form.edited
    if socket and not ask.fields.get("_socket"):
        form.errors["_socket"] = "say that you accept this, or choose another way to Docker"
    # Whoever has been shown another's changes sends back the version that has them.
    version = ask.fields.get("_version", "") if ask.intent else str(old.version if old else "")
    overtaken = bool(old and version != str(old.version))
    seen = bool(old and ask.fields.get("_seen") == str(old.version))
    if pool and not form.errors:
        patch = whole(nest(form.values()))
        with form.catching():
            if ask.saving and not old:
                made = await pools.create(caller, patch)
                return ask.done(f"Created {made.name}.", f"/pools/{made.id}")
            if ask.saving and old and (seen or not overtaken):
                saved = await pools.edit(caller, old.id, patch, ask.confirmed, old.version)
                return ask.done(f"Saved {saved.name}.", f"/pools/{old.id}")
            if ask.intent == "what_if":
                change = (
                    partial(stored.amend, name=old.id, patch=patch, confirm=True)
                    if old
                    else partial(stored.create, fields=patch)
                )
                replay = await what_if(caller, change)
    return ask.page(
        "pools/editor",
        409 if overtaken and ask.saving else 200,
        form=form,
        old=old,
        pool=pool,
        sizes=alike(pool.hosts) if pool else [],
        sizing=sizing,
        socket=socket,
        version=version,
        overtaken=overtaken,
        replay=replay,
        keys=_keys_by_section(form),
        crowded=_crowded(ask, pool) if pool else [],
        levers=partial(_levers, ask, pool),
    )


def _settle_sizing(ask: Ask, form: Form) -> str:
    """Three ways to size a runner are one choice on the page, and two fields of the pool."""
    texts, fleet = form.texts, ask.caller.snapshot.settings.runners
    fixed = any(texts[key] for key in SIZE)
    had = "host" if texts["size_from_profile"] == "true" else "fixed" if fixed else "share"
    sizing = ask.fields.get("_sizing", had)
    texts["size_from_profile"] = "true" if sizing == "host" else "false"
    if sizing != "fixed":
        texts |= dict.fromkeys(SIZE, "")
    elif not fixed:
        texts |= dict(
            zip(SIZE, (f"{fleet.default_cpus:g}", str(fleet.default_memory_mb)), strict=True)
        )
    return sizing


def _follow_the_fleet(form: Form, pool: PoolDetail, sizing: str) -> bool:
    """Gives a new pool the split that costs no runner, and a maximum of all that there is room for.

    Returns whether that changed anything.
    """
    before, room = dict(form.texts), pool.room
    splits = {it.name: it for it in pool.splits}
    if not form.touched.intersection(f"resources.{it}" for it in SHARES):
        split = None
        if splits and sizing != "fixed":
            free = splits["image_builds"].room >= splits["even"].room > 0
            split = splits["image_builds" if free else "even"]
            room = split.room
        for share in SHARES:
            form.offer(f"resources.{share}", getattr(split, share, ""))
    form.offer("max_runners", room or form.opened["max_runners"])
    return form.texts != before


def _crowded(ask: Ask, pool: PoolDetail) -> list[SizeOnHost]:
    """The first few hosts that promise more slots than they hold runners of this size."""
    if not any(it.code == "pool.host_overcommitted" for it in pool.warnings):
        return []
    known = ask.caller.snapshot.hosts
    return list(islice((it for it in pool.hosts if 0 < it.room < shape_of(known[it.id]).slots), 3))


def _levers(ask: Ask, pool: PoolDetail | None, size: SizeOnHost) -> list[Lever]:
    assert pool
    snapshot, fields = (
        ask.caller.snapshot,
        {key: getattr(pool, key) for key in PoolSpec.model_fields},
    )
    draft = Pool.model_construct(**fields, id=pool.id)
    return levers(draft, snapshot.hosts[size.id], size.room, snapshot.settings)


def _keys_by_section(form: Form) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {section: [] for section in SECTIONS}
    for key in form.controls:
        keys[_HOMES.get(key.partition(".")[0], "runner")].append(key)
    keys["runner"].append("_socket")
    return keys
