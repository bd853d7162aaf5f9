"""Who is turned away before any route sees them: by a standby, in an outage, or for their rate."""

from collections import OrderedDict

import trio
from starlette.types import ASGIApp, Receive, Scope, Send

from actors.fleet import Fleet
from transport.link.protocol import POLL, READY_PATH, WAIT_QUERY
from zoomies.api.errors import Turned, reply_to
from zoomies.api.exchange import Exchange
from zoomies.store import SqlStore

BURST = 10_000
A_SECOND = 200
CALLERS_REMEMBERED = 20_000
SPARE_CONNECTIONS = 4096
CONNECTIONS_A_HOST = 3
HEALTH_PATH = "/healthz"

STANDING_BY = Turned(
    503,
    "standby",
    "this controller is standing by, for another that leads or for its database: "
    f"use the one whose {READY_PATH} answers 200",
)
UNWRITABLE = Turned(
    503,
    "store_unavailable",
    "the controller cannot write to its database, so this was not stored: its log says why, "
    "and it resumes by itself",
)


class Allowances:
    """A token bucket for each caller, kept as the time at which it will be full again."""

    def __init__(self) -> None:
        self._full_at = OrderedDict[int, float]()

    def take(self, caller: int, now: float) -> bool:
        full_at = max(self._full_at.pop(caller, now), now)
        allowed = (full_at - now) * A_SECOND < BURST - 0.5
        self._full_at[caller] = full_at + allowed / A_SECOND
        if len(self._full_at) > CALLERS_REMEMBERED:
            self._full_at.popitem(last=False)
        return allowed


class Admission:
    """Webhooks have no rate: GitHub does not send a refused one again."""

    def __init__(self, app: ASGIApp, fleet: Fleet, store: SqlStore) -> None:
        self._app, self._fleet, self._store = app, fleet, store
        self._allowances = Allowances()

    def most_connections(self) -> int:
        return SPARE_CONNECTIONS + CONNECTIONS_A_HOST * len(self._fleet.snapshot.hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            await Exchange(scope, receive, send).answer(*reply_to(refusal))
        else:
            await self._app(scope, receive, send)

    def _refusal(self, scope: Scope) -> Turned | None:
        path = scope["path"]
        if path != HEALTH_PATH and not self._store.leading:
            return STANDING_BY
        if path == self._fleet.snapshot.settings.github.webhook_path:
            return UNWRITABLE if self._store.trouble else None
        if path in (HEALTH_PATH, READY_PATH):
            return None
        token = next((value for name, value in scope["headers"] if name == b"authorization"), None)
        if self._allowances.take(hash(token or scope["client"][0]), trio.current_time()):
            return None
        return Turned(
            429,
            "rate_limited",
            f"this caller is past the limit of {A_SECOND} requests a second, after a burst of "
            f"{BURST}: slow down, and try again in a second",
        )


class Standby:
    """All that a controller serves while it does not lead."""

    def __init__(self) -> None:
        self.over = trio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        exchange = Exchange(scope, receive, send)
        if scope["path"] == HEALTH_PATH:  # It is alive, and must not be restarted for waiting.
            return await exchange.answer(200, b'{"status": "standby"}')
        if scope["path"] == READY_PATH and scope["query_string"] == WAIT_QUERY.encode():
            with trio.move_on_after(POLL):
                await self.over.wait()
        return await exchange.answer(*reply_to(STANDING_BY))
