"""Adding a host, and the dialogs that edit one. Each says what it would do before it is saved."""

from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.responses import Response

from actors.config import hosts as stored
from actors.config.auto_adjust import is_kept
from actors.model.errors import Conflict
from actors.model.host import HostSpec
from actors.model.schema import nest
from actors.model.tokens import JoinTokenSpec
from actors.sizing.shape import reserve_of
from zoomies.api.operations import hosts
from zoomies.api.views.hosts import HostView
from zoomies.web.ask import Ask, Routes
from zoomies.web.forms import Form
from zoomies.web.what_if import what_if

routes = Routes()
REPORTED = ("os", "arch")  # A selector finds these with no label.


@routes.form("/hosts/new", "admin")
async def add(ask: Ask) -> Response:
    pools = ask.caller.snapshot.visible_pools.values()
    selected = sorted(
        {it for pool in pools for it in pool.host_selector.items() if it[0] not in REPORTED}
    )
    values = Counter(key for key, _ in selected)
    labels = {
        key: it for key, it in selected if values[key] == 1
    }  # Where pools differ, it is asked.
    form, made = Form(JoinTokenSpec, {"ttl": "1h", "labels": labels}, ask.fields), None
    if ask.saving:
        with form.catching():
            made = await hosts.create_join_token(ask.caller, form.filled(), ask.origin)
    return ask.page(
        "hosts/add", form=form, made=made, selected=selected, tokens=hosts.join_tokens(ask.caller)
    )


@routes.action("/hosts/tokens/{id}/revoke", "admin")
async def revoke(ask: Ask) -> Response:
    await hosts.delete_join_token(ask.caller, ask.id)
    return ask.done("The join token is revoked.")


@routes.form("/hosts/{id}/adjust", "operator")
async def adjust(ask: Ask) -> Response:
    advice, snapshot = None, ask.caller.snapshot
    with suppress(Conflict):
        advice = hosts.recommendation(ask.caller, ask.id)
    kept = is_kept(snapshot.host(ask.id), snapshot.settings)
    return await _edit(ask, "adjust", advice=advice, kept=kept)


@routes.form("/hosts/{id}/sizes", "operator")
async def sizes(ask: Ask) -> Response:
    return await _edit(ask, "sizes")


@routes.form("/hosts/{id}/labels", "operator")
async def labels(ask: Ask) -> Response:
    return await _edit(ask, "labels")


@routes.form("/hosts/{id}/pin", "operator")
async def pin(ask: Ask) -> Response:
    return await _edit(ask, "pin")


async def _edit(ask: Ask, dialog: str, **context: object) -> Response:
    caller, host = ask.caller, ask.caller.snapshot.host(ask.id)
    form = Form(HostSpec, host.model_dump(mode="json"), ask.fields)
    keys = form.edited
    if any(key.startswith("runner_profile.") for key in keys):  # A profile is replaced whole.
        keys = [key for key in form.controls if key.startswith("runner_profile.")]

    async def attempt(patch: dict[str, Any], confirm: bool) -> HostView:
        return await hosts.edit(caller, host.id, patch, confirm, dry_run=True)

    after, replay = await form.rehearse(attempt, keys), None
    if after and not form.errors:
        patch = nest(form.values(keys))
        with form.catching():
            if ask.saving:
                await hosts.edit(caller, host.id, patch, ask.confirmed)
                return ask.done(f"Saved {after.name}.")
            if ask.intent == "what_if":
                change = partial(stored.edit, name=host.id, patch=patch, confirm=True)
                replay = await what_if(caller, change)
    held = after and reserve_of(
        host.model_copy(update={"reserve_memory_mb": after.reserve_memory_mb})
    )
    return ask.page(
        f"hosts/{dialog}", form=form, host=host, after=after, held=held, replay=replay, **context
    )
