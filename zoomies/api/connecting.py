"""The two pages of the App manifest flow. They take no sign-in: the link's `state` is the proof."""

from html import escape
from urllib.parse import parse_qs

from actors.config import connections
from actors.fleet import Fleet
from actors.model.errors import Invalid, Refused
from actors.runtime import now
from transport.github import manifest
from zoomies.api.errors import reply_to
from zoomies.api.exchange import Exchange, Gate
from zoomies.api.operations.connections import RETURN_PATH, finish

_POLICY = b"default-src 'none'; style-src 'self'; img-src 'self'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Connect GitHub · Zoomies</title>
<link rel="icon" href="/static/mark.svg"><link rel="stylesheet" href="/static/zoomies.css">
<main class="alone">
<p class="brand"><img src="/static/mark.svg" width="32" height="32" alt="">Zoomies</p>
<div class="card"><div class="body stack"><h1>Connect GitHub</h1>{}</div></div></main></html>"""
_FORM = """<p>GitHub will show the App for <strong>{target}</strong>, and then ask where to install
it. Its key goes straight to this controller.</p>
<form method="post" action="{action}"><input type="hidden" name="manifest" value="{manifest}">
<button class="primary">Create the App on GitHub</button></form>"""


class ConnectingDoor:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._gate = Gate(0, places=8, free_bytes=0)

    async def __call__(self, exchange: Exchange) -> None:
        exchange.expect("GET")
        query = parse_qs(exchange.scope["query_string"].decode("latin-1"))
        state, code = (query.get(it, [""])[0] for it in ("state", "code"))
        try:
            if exchange.scope["path"] != RETURN_PATH:
                return await _show(exchange, 200, self._form(state))
            if not code:
                raise Invalid("GitHub sent no code; open the link that you were given again")
            with self._gate:
                install_url = await finish(self._fleet, state, code)
        except Refused as refusal:
            await _show(exchange, reply_to(refusal)[0], f"<p>{escape(refusal.message)}</p>")
        else:
            await exchange.redirect(install_url)

    def _form(self, state: str) -> str:
        snapshot = self._fleet.snapshot
        connection = connections.find(snapshot, state, now())
        if connection.install_url:
            return f'<p>The App exists. <a href="{escape(connection.install_url)}">Install it</a>'
        back = connection.browser_url.rstrip("/") + RETURN_PATH
        described = manifest.manifest(connection, back, snapshot.settings.github.webhook_path)
        return _FORM.format(
            target=escape(connection.target),
            action=escape(manifest.form_url(connection, state)),
            manifest=escape(described),
        )


async def _show(exchange: Exchange, status: int, content: str) -> None:
    headers = [(b"content-type", b"text/html; charset=utf-8"), *_HEADERS]
    await exchange.send({"type": "http.response.start", "status": status, "headers": headers})
    await exchange.send({"type": "http.response.body", "body": _PAGE.format(content).encode()})
