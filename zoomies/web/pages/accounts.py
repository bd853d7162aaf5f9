"""Accounts, API tokens and one's own password."""

from starlette.responses import Response

from actors.model.accounts import Password, UserEdit, UserSpec
from actors.model.schema import Spec
from actors.model.snapshot import find
from actors.model.tokens import ApiTokenSpec
from zoomies.api.operations import accounts
from zoomies.web.ask import Ask, Routes
from zoomies.web.forms import Form
from zoomies.web.questions import confirm

routes = Routes()


class _OwnPassword(Spec):
    current_password: Password
    password: Password


@routes.page("/settings/access", "admin")
async def access(ask: Ask) -> Response:
    caller = ask.caller
    return ask.page("setup/access", users=accounts.users(caller), tokens=accounts.tokens(caller))


@routes.form("/settings/users/new", "admin")
async def add_user(ask: Ask) -> Response:
    form = Form(UserSpec, {"role": "viewer"}, ask.fields)
    if ask.saving:
        with form.catching():
            user = await accounts.create_user(ask.caller, form.filled())
            return ask.done(f"{user.name} can sign in now.")
    return ask.page("setup/user", form=form, user=None)


@routes.form("/settings/users/{id}", "admin")
async def edit_user(ask: Ask) -> Response:
    user = find("user", {it.id: it for it in accounts.users(ask.caller)}, ask.id)
    form = Form(UserEdit, {"role": user.role}, ask.fields)
    if ask.saving:
        with form.catching():
            await accounts.edit_user(ask.caller, user.id, form.patch())
            return ask.done(f"Saved {user.name}.")
    return ask.page("setup/user", form=form, user=user)


@routes.form("/settings/users/{id}/delete", "admin")
async def delete_user(ask: Ask) -> Response:
    name = find("user", {it.id: it for it in accounts.users(ask.caller)}, ask.id).name
    return await confirm(
        ask,
        "Delete",
        name,
        "The account is signed out everywhere. Its entries stay in the audit log.",
        lambda: accounts.delete_user(ask.caller, ask.id),
        f"Deleted {name}.",
    )


@routes.form("/settings/tokens/new", "admin")
async def add_token(ask: Ask) -> Response:
    form, made = Form(ApiTokenSpec, {"role": "viewer"}, ask.fields), None
    if ask.saving:
        with form.catching():
            made = await accounts.create_token(ask.caller, form.filled())
    return ask.page("setup/token", form=form, made=made)


@routes.form("/settings/tokens/{id}/delete", "admin")
async def delete_token(ask: Ask) -> Response:
    name = find("token", {it.id: it for it in accounts.tokens(ask.caller)}, ask.id).name
    return await confirm(
        ask,
        "Revoke",
        name,
        "Whatever uses this token is refused from now on.",
        lambda: accounts.delete_token(ask.caller, ask.id),
        f"Revoked {name}.",
    )


@routes.form("/settings/password", "viewer")
async def change_password(ask: Ask) -> Response:
    visit, form = ask.visit, Form(_OwnPassword, {}, ask.fields)
    if ask.saving:
        with form.catching():
            await visit.reception.change_password(ask.caller, form.filled(), visit.address)
            return ask.done("Your password is changed, and your other sessions have ended.")
    return ask.page("setup/password", form=form)
