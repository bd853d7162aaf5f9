"""Installations, and connecting GitHub."""

from starlette.responses import Response

from actors.model.connection import ConnectionSpec
from actors.model.installation import InstallationSpec
from zoomies.api.operations import connections, installations
from zoomies.web.ask import Ask, Routes
from zoomies.web.forms import Form, defaults_of
from zoomies.web.questions import confirm

routes = Routes()


@routes.page("/installations")
async def listing(ask: Ask) -> Response:
    return ask.page("setup/installations", installations=installations.listing(ask.caller))


@routes.form("/installations/connect", "admin")
async def connect(ask: Ask) -> Response:
    form = Form(ConnectionSpec, defaults_of(ConnectionSpec), ask.fields)
    if ask.saving:
        with form.catching():
            begun = await connections.begin(ask.caller, form.filled() | {"browser_url": ask.origin})
            return ask.done(to=begun.url)
    return ask.page("setup/connect", form=form)


@routes.form("/installations/new", "admin")
async def add(ask: Ask) -> Response:
    form = Form(InstallationSpec, defaults_of(InstallationSpec), ask.fields)
    if ask.saving:
        with form.catching():
            added = await installations.add(ask.caller, form.filled())
            return ask.done(f"Connected {added.name}.")
    return ask.page("setup/installation", form=form, installation=None)


@routes.form("/installations/{id}/edit", "admin")
async def edit(ask: Ask) -> Response:
    installation = ask.caller.snapshot.installation(ask.id)
    form = Form(InstallationSpec, installation.model_dump(mode="json"), ask.fields)
    if ask.saving:
        with form.catching():
            saved = await installations.edit(ask.caller, installation.id, form.patch())
            return ask.done(f"Saved {saved.name}.")
    return ask.page("setup/installation", form=form, installation=installation)


@routes.action("/installations/{id}/verify", "admin")
async def verify(ask: Ask) -> Response:
    found = await installations.verify(ask.caller, ask.id)
    return ask.done(f"{found.name} {'is in order' if found.healthy else 'has a problem'}.")


@routes.form("/installations/{id}/delete", "admin")
async def delete(ask: Ask) -> Response:
    name = ask.caller.snapshot.installation(ask.id).name
    return await confirm(
        ask,
        "Delete",
        name,
        "The controller forgets its credentials. Its App or token stays at GitHub until you "
        "remove it there.",
        lambda: installations.delete(ask.caller, ask.id),
        f"Deleted {name}.",
    )
