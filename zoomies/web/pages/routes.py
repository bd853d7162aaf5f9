"""Routes: where each points, its members' load, and what its spills cost."""

from starlette.responses import Response

from actors.model.route import RouteSpec
from zoomies.api.operations import routes as operations
from zoomies.web.ask import Ask, Routes, page_of
from zoomies.web.forms import Form, defaults_of
from zoomies.web.questions import confirm

routes = Routes()
CARDS = 10


@routes.page("/routes")
async def listing(ask: Ask) -> Response:
    found = operations.listing(ask.caller)
    return ask.page("routes/list", page=page_of(found, CARDS, ask.offset(CARDS)))


@routes.form("/routes/new", "operator")
async def create(ask: Ask) -> Response:
    form = Form(RouteSpec, defaults_of(RouteSpec), ask.fields)
    if ask.saving:
        with form.catching():
            route = await operations.create(ask.caller, form.filled())
            return ask.done(f"Created {route.name}.", "/routes")
    return ask.page("routes/form", form=form, route=None)


@routes.form("/routes/{id}/edit", "operator")
async def edit(ask: Ask) -> Response:
    route = ask.caller.snapshot.route(ask.id)
    form = Form(RouteSpec, route.model_dump(mode="json"), ask.fields)
    if ask.saving:
        with form.catching():
            saved = await operations.edit(ask.caller, route.id, form.patch())
            return ask.done(f"Saved {saved.name}.")
    return ask.page("routes/form", form=form, route=route)


@routes.action("/routes/{id}/pin", "operator")
async def pin(ask: Ask) -> Response:
    route = await operations.pin(ask.caller, ask.id, {"member": ask.fields.get("member")})
    return ask.done(f"{route.name} is held on {route.pinned}.")


@routes.action("/routes/{id}/unpin", "operator")
async def unpin(ask: Ask) -> Response:
    route = await operations.unpin(ask.caller, ask.id)
    return ask.done(f"{route.name} follows the load again.")


@routes.action("/routes/{id}/check", "operator")
async def check(ask: Ask) -> Response:
    found = await operations.check(ask.caller, ask.id, True)
    return ask.done("GitHub holds the right values." if found.ok else "The check found a problem.")


@routes.form("/routes/{id}/delete", "operator")
async def delete(ask: Ask) -> Response:
    name = ask.caller.snapshot.route(ask.id).name
    return await confirm(
        ask,
        "Delete",
        name,
        "The controller stops moving its variable. Change the workflows that read it first.",
        lambda: operations.delete(ask.caller, ask.id),
        f"Deleted {name}.",
    )
