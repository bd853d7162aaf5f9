"""Every page, as one application. `front` has checked the session and the form's token already."""

from collections.abc import AsyncIterator
from functools import cache

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from zoomies.api.errors import Turned
from zoomies.api.operations.live import changes
from zoomies.web.ask import Ask, Routes
from zoomies.web.pages import (
    accounts,
    entry,
    host_forms,
    hosts,
    installations,
    overview,
    pool_editor,
    pools,
    records,
    routes,
    settings,
    work,
)

PLACES = (
    overview, host_forms, hosts, pool_editor, pools, work, records, installations, accounts,
    routes, settings, entry,
)  # fmt: skip
streams = Routes()


@streams.page("/live")
async def live(ask: Ask) -> Response:
    async def events() -> AsyncIterator[str]:
        yield "retry: 2000\ndata: open\n\n"  # The page may be stale from a time with no stream.
        async for topics in changes(ask.caller):
            yield f"data: {' '.join(sorted(topics)) or 'time'}\n\n"

    return StreamingResponse(events(), 200, {"x-accel-buffering": "no"}, "text/event-stream")


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "no-cache"  # Kept, and checked, so upgrades show.
        return response


async def _unrouted(request: Request, failure: Exception) -> Response:
    status = getattr(failure, "status_code", 404)
    return Ask(request).refusal(Turned(status, "not_found", "there is no such page"))


@cache
def web_app() -> Starlette:
    """It holds no state: each request brings its `Visit`."""
    pages = [route for place in PLACES for route in place.routes]
    static = Mount("/static", _Static(packages=[("zoomies.web", "static")]))
    app = Starlette(
        routes=[*pages, *streams, static], exception_handlers={404: _unrouted, 405: _unrouted}
    )
    app.router.redirect_slashes = False
    return app
