"""The ways in and out: the first account, signing in and signing out."""

import re

from starlette.responses import Response

from actors.model.accounts import UserSpec
from zoomies.web.ask import Ask, Routes
from zoomies.web.forms import Form

routes = Routes()
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


@routes.form("/sign-in", None)
async def sign_in(ask: Ask) -> Response:
    visit, form = ask.visit, Form(UserSpec, {}, ask.fields)
    wanted = ask.fields.get("next") or ask.query("next")
    wanted = wanted if _OWN_PAGE.fullmatch(wanted) else "/"
    if ask.saving:
        with form.catching():
            name, password = form.texts["name"], form.texts["password"]
            return _enter(ask, await visit.reception.sign_in(name, password, visit.address), wanted)
        form.errors["password"], form.refusal = form.refusal, ""
    return ask.page("sign_in", form=form, wanted=wanted, ready=visit.reception.has_accounts)


@routes.form("/welcome", None)
async def welcome(ask: Ask) -> Response:
    visit, form = ask.visit, Form(UserSpec, {}, ask.fields)
    token = ask.fields.get("token") or ask.query("token")
    if ask.saving:
        with form.catching():
            name, password = form.texts["name"], form.texts["password"]
            cookie = await visit.reception.create_first(token, name, password, visit.address)
            return _enter(ask, cookie, "/")
    invited = visit.reception.invites(token)
    return ask.page("welcome", 200 if invited else 403, form=form, token=token, invited=invited)


@routes.action("/sign-out", "viewer")
async def sign_out(ask: Ask) -> Response:
    await ask.visit.reception.sign_out(ask.caller)
    return _enter(ask, "", "/sign-in")


def _enter(ask: Ask, cookie: str, to: str) -> Response:
    response = ask.done(to=to)
    response.headers["set-cookie"] = ask.visit.set_cookie(cookie)
    return response
