"""The first stop of every request.

Webhooks, agents and health checks are answered here, with no framework in their way. Every other
path needs an API token, whether or not it exists, and then goes to the REST API.
"""

from collections.abc import Awaitable, Callable

from starlette.types import Message, Receive, Scope, Send

from actors.fleet import Fleet
from actors.model.errors import Denied, Refused
from actors.model.tokens import digest
from actors.runtime import Unanswered
from transport.link.protocol import JOIN_PATH, REPORT_PATH
from transport.link.server import LinkServer
from zoomies.api.agents import AgentDoor
from zoomies.api.app import rest_api
from zoomies.api.caller import Caller
from zoomies.api.errors import reply_to
from zoomies.api.exchange import Exchange, Gate
from zoomies.api.webhook import WebhookDoor
from zoomies.store.listings import Listings

LARGEST_BODY = 4 << 20  # A fleet file with thousands of hosts fits.


class Front:
    def __init__(self, fleet: Fleet, link: LinkServer, listings: Listings) -> None:
        agents = AgentDoor(fleet, link)
        self._fleet = fleet
        self._listings = listings
        self._webhooks = WebhookDoor(fleet)
        self._api = rest_api()
        self._gate = Gate(LARGEST_BODY, places=2048, free_bytes=8 * LARGEST_BODY)
        self._doors: dict[str, Callable[[Exchange], Awaitable[None]]] = {
            REPORT_PATH: agents.report,
            JOIN_PATH: agents.join,
            "/healthz": _well,
            "/readyz": _well,  # Nothing is served until the store is open and the fleet is loaded.
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        exchange, path = Exchange(scope, receive, send), scope["path"]
        hooked = path == self._fleet.snapshot.settings.github.webhook_path
        try:
            await self._doors.get(path, self._webhooks if hooked else self._rest)(exchange)
        except (Refused, Unanswered) as failure:
            await exchange.answer(*reply_to(failure))
        return None

    async def _rest(self, exchange: Exchange) -> None:
        hashed, tokens = digest(exchange.bearer), self._fleet.snapshot.api_tokens.values()
        if not (token := next((it for it in tokens if it.token_hash == hashed), None)):
            raise Denied(
                "the API token is missing or wrong: send `Authorization: Bearer TOKEN`, or set "
                "ZOOMIES_TOKEN, with what is in admin-token in the controller's state folder"
            )
        with self._gate:
            unsent: list[Message] = [
                {"type": "http.request", "body": await exchange.read(self._gate)}
            ]

            async def receive() -> Message:
                return unsent.pop() if unsent else await exchange.receive()

            scope = dict(exchange.scope)
            scope["state"] = {"caller": Caller(self._fleet, self._listings, token.name)}
            scope["path"] = scope["raw_path"].decode()  # So that a name may hold an escaped slash.
            await self._api(scope, receive, exchange.send)


async def _well(exchange: Exchange) -> None:
    exchange.expect("GET", "HEAD")
    await exchange.answer(200, b'{"status": "ok"}')
