"""Whether the fleet is well, and on a new controller the way to a first job."""

from starlette.responses import Response

from actors.runtime import now
from zoomies.api.operations import history, pools, work
from zoomies.web.ask import Ask, Routes, page_of
from zoomies.web.charts import chart
from zoomies.web.glance import glance

routes = Routes()
WINDOWS = {"15m": 900.0, "1h": 3600.0, "6h": 21_600.0, "24h": 86_400.0, "7d": 604_800.0}
POINTS = 60
LISTED = 6
PROBLEMS = 50
SEVERITIES = ("error", "warning", "info")


@routes.page("/")
async def overview(ask: Ask) -> Response:
    caller, window = ask.caller, ask.choice("window", WINDOWS) or "1h"
    past = await history.history(caller, WINDOWS[window], POINTS)
    recent = await work.jobs(caller, None, None, None, LISTED, 0)
    axis = now(), WINDOWS[window], past.step_s
    waits = [("max_wait_s", "Longest", "warning"), ("mean_wait_s", "Mean", "info")]
    used = [("slots", "Slots", "quiet"), ("busy", "Busy runners", "info")]
    started = sum(it.started for it in past.points)
    waited = sum(it.started * (it.mean_wait_s or 0) for it in past.points)
    busiest = sorted(pools.listing(caller), key=lambda it: (-it.queued, -it.live))
    return ask.page(
        "overview",
        window=window,
        windows=WINDOWS,
        charts={
            "Queue": chart(past.points, [("queued", "Queued jobs", "warning")], *axis),
            "Wait": chart(past.points, waits, *axis, waits=True),
            "Capacity": chart(past.points, used, *axis),
        },
        started=started,
        mean_wait=waited / started if started else None,
        pools=busiest[:LISTED],
        recent=recent.items,
        has_run=bool(busiest) and (recent.total > LISTED or any(it.host for it in recent.items)),
    )


@routes.page("/problems")
async def problems(ask: Ask) -> Response:
    severity = ask.choice("severity", SEVERITIES)
    found = [it for it in glance(ask.caller).problems if severity in (None, it.severity)]
    return ask.page("problems", page=page_of(found, PROBLEMS, ask.offset(PROBLEMS)))
