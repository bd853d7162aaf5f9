"""Runners and jobs."""

import re
from typing import get_args

from starlette.responses import Response

from actors.model.errors import NotFound, Refused
from actors.model.job import JobStatus
from actors.model.runner import RunnerState
from actors.runtime import Unanswered
from zoomies.api.operations import why, work
from zoomies.store.listings import Grouping
from zoomies.web.ask import Ask, Routes
from zoomies.web.questions import confirm

routes = Routes()
ROWS = 50
STATES: tuple[work.States, ...] = ("live", *get_args(RunnerState), "all")
WINDOWS = {"1h": 3600.0, "24h": 86_400.0, "7d": 604_800.0, "30d": 2_592_000.0}
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # A terminal's colours.


@routes.page("/runners")
async def runners(ask: Ask) -> Response:
    state, pool, host = ask.choice("state", STATES) or "live", ask.query("pool"), ask.query("host")
    page = await work.runners(ask.caller, state, pool, host, ROWS, ask.offset(ROWS))
    return ask.page("work/runners", page=page, states=STATES, state=state)


@routes.page("/runners/{id}")
async def runner(ask: Ask) -> Response:
    return ask.page("work/runner", runner=await work.runner(ask.caller, ask.id))


@routes.page("/runners/{id}/log")
async def log(ask: Ask) -> Response:
    """Apart from the runner's page, which would otherwise wait for a slow agent."""
    try:
        text = _ESCAPES.sub("", (await work.log(ask.caller, ask.id)).log)
    except (Refused, Unanswered) as failure:
        text = f"The log could not be read: {getattr(failure, 'message', 'its host is silent')}"
    return Response(text or "There is no output to show.", media_type="text/plain")


@routes.form("/runners/{id}/drain", "operator")
async def drain(ask: Ask) -> Response:
    name = (await work.runner(ask.caller, ask.id)).name
    return await confirm(
        ask,
        "Drain",
        name,
        "It takes no new job, and goes when any job that it has is finished.",
        lambda: work.drain(ask.caller, ask.id, True, None),
        f"{name} is draining.",
    )


@routes.form("/runners/{id}/delete", "operator")
async def delete(ask: Ask) -> Response:
    name = (await work.runner(ask.caller, ask.id)).name
    return await confirm(
        ask,
        "Remove",
        name,
        "Its container and its registration at GitHub are removed.",
        lambda: work.remove(ask.caller, ask.id, ask.confirmed),
        f"Removed {name}.",
        anyway="Remove it and fail its job",
    )


@routes.page("/jobs")
async def jobs(ask: Ask) -> Response:
    status, pool = ask.choice("status", get_args(JobStatus)), ask.query("pool")
    page = await work.jobs(
        ask.caller, status, pool, ask.query("repository"), ROWS, ask.offset(ROWS)
    )
    return ask.page("work/jobs", page=page, statuses=get_args(JobStatus))


@routes.page("/jobs/stats")
async def stats(ask: Ask) -> Response:
    group_by: Grouping = ask.choice("group_by", get_args(Grouping)) or "pool"
    window = ask.choice("window", WINDOWS) or "24h"
    rows = await work.job_stats(ask.caller, group_by, WINDOWS[window])
    choices = {"groupings": get_args(Grouping), "windows": WINDOWS}
    return ask.page("work/stats", rows=rows, group_by=group_by, window=window, **choices)


@routes.page("/jobs/{id}")
async def job(ask: Ask) -> Response:
    if not re.fullmatch(r"[0-9]{1,19}", ask.id):
        raise NotFound("there is no such job; a job goes by its number")
    found = await work.job(ask.caller, int(ask.id))
    return ask.page("work/job", job=found, why=await why.explain(ask.caller, found.id))
