"""The fleet's settings, one section at a time."""

from starlette.responses import Response

from actors.model.schema import nest
from actors.model.settings import Settings
from zoomies.api.operations import agents, fleet
from zoomies.web.ask import Ask, Routes
from zoomies.web.forms import Form, drop_missing

routes = Routes()


@routes.form("/settings", "viewer")
async def settings(ask: Ask) -> Response:
    section = ask.choice("section", Settings.model_fields) or "scheduler"
    shown = [it for it in fleet.settings(ask.caller) if it.key.startswith(f"{section}.")]
    may_edit = ask.caller.may("platform" if section == "updates" else "admin")
    form = Form(Settings, nest({it.key: it.value for it in shown}), ask.fields)
    form.locked = {it.key for it in shown if it.source == "environment" or not may_edit}
    if ask.saving:
        ask.caller.require("admin")
        with form.catching():
            values = form.values()
            drop_missing(values.get("runners.env"), ask.caller.snapshot.settings.runners.env)
            await fleet.change_settings(ask.caller, values)
            return ask.done("Settings saved.")
    rollout = agents.rollout(ask.caller) if section == "updates" else None
    return ask.page(
        "setup/settings",
        form=form,
        section=section,
        shown=shown,
        may_edit=may_edit,
        rollout=rollout,
    )
