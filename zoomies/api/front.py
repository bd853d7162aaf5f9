"""The first stop of every request.

Webhooks, agents, installers and health checks are answered here, with no framework. Every other
path needs a token or a session, whether or not it exists, but for the few pages that lead to one.
"""

from collections.abc import Awaitable, Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from urllib.parse import quote

import trio
from starlette.types import Receive, Scope, Send

from actors.fleet import Fleet
from actors.model.errors import Denied, Refused
from actors.runtime import Unanswered
from transport.link.protocol import JOIN_PATH, REPORT_PATH
from transport.link.server import LinkServer
from zoomies.api import browser
from zoomies.api.agents import AgentDoor
from zoomies.api.app import rest_api
from zoomies.api.caller import Caller
from zoomies.api.connecting import ConnectingDoor
from zoomies.api.downloads import DownloadDoor
from zoomies.api.errors import reply_to
from zoomies.api.exchange import Exchange, Gate
from zoomies.api.operations.connections import RETURN_PATH, START_PATH
from zoomies.api.reception import WELCOME_PATH, Reception
from zoomies.api.webhook import WebhookDoor
from zoomies.chronicler import Chronicler
from zoomies.store.listings import Listings

LARGEST_BODY = 4 << 20  # A fleet file with thousands of hosts fits.
SIGN_IN = "/sign-in"
OPEN_PAGES = (SIGN_IN, WELCOME_PATH)
STATIC = "/static/"
NO_TOKEN = (
    "the API token is missing, wrong or expired: send `Authorization: Bearer TOKEN`, or set "
    "ZOOMIES_TOKEN, with one from `zoomies tokens create` or with what is in admin-token in the "
    "controller's state folder"
)
_LOADED: dict[str, ModuleType] = {}


class Front:
    def __init__(
        self,
        fleet: Fleet,
        link: LinkServer,
        listings: Listings,
        chronicler: Chronicler,
        state_dir: Path,
    ) -> None:
        agents = AgentDoor(fleet, link)
        self._fleet = fleet
        self._chronicler = chronicler
        self.reception = Reception(fleet, listings)
        self._downloads = DownloadDoor(state_dir)
        self._webhooks = WebhookDoor(fleet)
        self._api = rest_api()
        self._gate = Gate(LARGEST_BODY, places=2048, free_bytes=8 * LARGEST_BODY)
        self._strangers = Gate(16 << 10, places=512, free_bytes=4 << 20)
        self._doors: dict[str, Callable[[Exchange], Awaitable[None]]] = {
            REPORT_PATH: agents.report,
            JOIN_PATH: agents.join,
            **dict.fromkeys((START_PATH, RETURN_PATH), ConnectingDoor(fleet)),
            "/healthz": _well,
            "/readyz": _well,  # Nothing is served until the store is open and the fleet is loaded.
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        exchange, path = Exchange(scope, receive, send), scope["path"]
        hooked = path == self._fleet.snapshot.settings.github.webhook_path
        try:
            await self._doors.get(path, self._webhooks if hooked else self._guarded)(exchange)
        except (Refused, Unanswered) as failure:
            await exchange.answer(*reply_to(failure))
        return None

    async def _guarded(self, exchange: Exchange) -> None:
        exchange.send = browser.secured(exchange.send)
        match exchange.scope["path"].split("/")[1:]:
            case ["metrics"]:
                await self._metrics(exchange)
            case ["install.sh" | "install.ps1"] | ["install", *_]:
                await self._downloads(exchange)
            case ["mcp"]:
                await self._mcp(exchange)
            case ["api" | "metrics" | "mcp", *_]:
                await self._rest(exchange)
            case _:
                await self._page(exchange)

    def _bearer(self, exchange: Exchange) -> Caller:
        if not (caller := self.reception.by_token(exchange.bearer)):
            raise Denied(NO_TOKEN)
        return caller

    async def _metrics(self, exchange: Exchange) -> None:
        if not self._fleet.snapshot.settings.metrics.public:
            self._bearer(exchange)
        exchange.expect("GET")
        metrics = await _loaded("zoomies.api.metrics")
        await exchange.answer(
            200, metrics.exposition(self._fleet, self._chronicler), metrics.MEDIA_TYPE
        )

    async def _mcp(self, exchange: Exchange) -> None:
        caller = self._bearer(exchange)
        exchange.expect("POST")
        with self._gate:
            body = await exchange.read(self._gate)
            await exchange.hand_to((await _loaded("zoomies.api.mcp")).app, body, caller=caller)

    async def _rest(self, exchange: Exchange) -> None:
        """A page's script may call it too, with its session in place of a token."""
        visit = None if exchange.bearer else browser.visit_of(exchange, self.reception)
        caller = (visit and visit.caller) or self._bearer(exchange)
        if visit and exchange.scope["method"] not in browser.READS:
            browser.refuse_other_sites(exchange)
            browser.require_csrf(exchange, visit, b"")
        with self._gate:
            await exchange.hand_to(self._api, await exchange.read(self._gate), caller=caller)

    async def _page(self, exchange: Exchange) -> None:
        visit, scope = browser.visit_of(exchange, self.reception), exchange.scope
        path = scope["path"]
        for_anyone = path in OPEN_PAGES or path.startswith(STATIC)
        if exchange.header(b"x-github-event"):  # GitHub shows the answer, and cannot sign in.
            raise Denied("no webhook is taken at this path; send it to github.webhook_path")
        if not (visit.caller or for_anyone):
            return await exchange.redirect(_sign_in_for(scope))
        gate = self._gate if visit.caller else self._strangers
        with gate:
            body = await exchange.read(gate)
            if scope["method"] not in browser.READS:
                browser.refuse_other_sites(exchange)
                if not for_anyone:
                    browser.require_csrf(exchange, visit, body)
            pages = (await _loaded("zoomies.web.app")).web_app()
            return await exchange.hand_to(pages, body, caller=visit.caller, visit=visit)


async def _loaded(name: str) -> ModuleType:
    """What nobody asks for takes no memory. Its first use does not hold up the rest."""
    if name not in _LOADED:
        _LOADED[name] = await trio.to_thread.run_sync(import_module, name)
    return _LOADED[name]


def _sign_in_for(scope: Scope) -> str:
    wanted = b"?".join(filter(None, (scope["raw_path"], scope["query_string"])))
    if scope["method"] != "GET" or wanted == b"/":
        return SIGN_IN
    return f"{SIGN_IN}?next={quote(wanted, safe='')}"


async def _well(exchange: Exchange) -> None:
    exchange.expect("GET", "HEAD")
    await exchange.answer(200, b'{"status": "ok"}')
