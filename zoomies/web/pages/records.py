"""What has happened: scaling events and the audit log."""

from starlette.responses import Response

from zoomies.api.operations import fleet, history
from zoomies.web.ask import Ask, Routes

routes = Routes()
ROWS = 50


@routes.page("/scaling")
async def scaling(ask: Ask) -> Response:
    pool = ask.query("pool") or None
    page = await history.scaling_events(ask.caller, pool, ROWS, ask.offset(ROWS))
    return ask.page("scaling", page=page)


@routes.page("/audit")
async def audit(ask: Ask) -> Response:
    kind, subject = ask.query("kind") or None, ask.query("subject") or None
    page = await fleet.audit(ask.caller, kind, subject, ROWS, ask.offset(ROWS))
    return ask.page("audit", page=page)
