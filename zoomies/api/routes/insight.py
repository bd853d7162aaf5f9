"""/history, /scaling-events, /events, the explanation of a job, and the downloads."""

import json
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from actors.model.job import JobStatus
from actors.model.schema import Duration
from actors.problems.answer import Answer
from zoomies.api.operations import exports, history, live, why
from zoomies.api.routes.parameters import PAGE, Asker, Limit, Offset
from zoomies.api.views.common import Page
from zoomies.api.views.history import HistoryView, ScalingEventView

router = APIRouter(tags=["history and explanations"])


def _answers_with(kind: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {kind: {"schema": {"type": "string"}}}}}


def _download(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}


@router.get("/jobs/{id}/explanation")
async def explain_job(caller: Asker, id: int) -> Answer:
    """Why it waits or why it failed, with the evidence and the fix."""
    return await why.explain(caller, id)


@router.get("/history")
async def get_history(
    caller: Asker, since: Duration | None = None, points: Annotated[int, Query(ge=1, le=1000)] = 120
) -> HistoryView:
    """The queue, the waits and the capacity. `since` is how far back to look: an hour if absent."""
    return await history.history(caller, since or 3600.0, points)


@router.get("/scaling-events")
async def list_scaling_events(
    caller: Asker, pool: str | None = None, limit: Limit = PAGE, offset: Offset = 0
) -> Page[ScalingEventView]:
    return await history.scaling_events(caller, pool, limit, offset)


@router.get("/events", response_class=Response, responses=_answers_with("text/event-stream"))
async def watch(caller: Asker) -> Response:
    """At most one `change` a second, whose `topics` say what to read again: config, work, hosts."""
    changes = live.changes(caller)

    async def events() -> AsyncIterator[str]:
        async for topics in changes:
            data = json.dumps({"topics": sorted(topics)})
            yield f"event: change\ndata: {data}\n\n" if topics else ":\n\n"

    return StreamingResponse(events(), 200, {"x-accel-buffering": "no"}, "text/event-stream")


@router.get("/jobs.csv", response_class=Response, responses=_answers_with("text/csv"))
async def export_jobs(
    caller: Asker,
    status: JobStatus | None = None,
    pool: str | None = None,
    repository: str | None = None,
) -> Response:
    lines = exports.jobs_csv(caller, status, pool, repository)
    return StreamingResponse(lines, 200, _download("jobs.csv"), "text/csv")


@router.get("/audit.csv", response_class=Response, responses=_answers_with("text/csv"))
async def export_audit(
    caller: Asker, kind: str | None = None, subject: str | None = None
) -> Response:
    lines = exports.audit_csv(caller, kind, subject)
    return StreamingResponse(lines, 200, _download("audit.csv"), "text/csv")


@router.get("/bundle")
async def get_bundle(caller: Asker, response: Response) -> dict[str, Any]:
    """The fleet's state and recent past in one document, with no secret and no runner's log."""
    response.headers.update(_download("zoomies-bundle.json"))
    return await exports.bundle(caller)
