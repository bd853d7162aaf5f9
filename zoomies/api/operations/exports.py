"""Jobs and the audit log as CSV, and a bundle of the fleet's state for diagnosis."""

import csv
import io
import json
import platform
import re
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, TypeVar

from pydantic_core import from_json, to_json

from actors.model.job import JobStatus
from actors.model.schema import Spec
from actors.runtime import now
from zoomies.api.caller import Caller, needs
from zoomies.api.operations import fleet, fleet_file, history, hosts, installations, pools, work
from zoomies.api.views.common import iso
from zoomies.api.views.fleet import EventView, event_view
from zoomies.api.views.work import JobView, job_view

T = TypeVar("T")
IN_A_BUNDLE = 500  # Of each history.
_USERINFO = re.compile(rb'://[^/\s"\\]*@')


@needs("viewer")
def jobs_csv(
    caller: Caller, status: JobStatus | None, pool: str | None, repository: str | None
) -> AsyncIterator[str]:
    pool_id = caller.snapshot.pool(pool).id if pool else None
    found = caller.listings.every_job(status, pool_id, repository or None)
    return _table(JobView, found, lambda it: job_view(it, caller.snapshot, caller.board, now()))


@needs("viewer")
def audit_csv(caller: Caller, kind: str | None, subject: str | None) -> AsyncIterator[str]:
    return _table(EventView, caller.listings.every_event(kind, subject), event_view)


async def _table(
    model: type[Spec], batches: AsyncIterator[list[T]], view: Callable[[T], Spec]
) -> AsyncIterator[str]:
    yield _lines([model.model_fields])
    async for batch in batches:
        yield _lines(map(_cell, view(it).model_dump(mode="json").values()) for it in batch)


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, dict | list):
        return json.dumps(value)
    if not isinstance(value, str):
        return value
    text = "".join(it if it.isprintable() else " " for it in value)
    # A spreadsheet would run it as a formula. Some also take the full-width signs for these.
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else text


@needs("admin")
async def bundle(caller: Caller) -> dict[str, Any]:
    """Only what the API shows, and no runner's log, which may hold anything."""
    parts: dict[str, Any] = {
        "made_at": iso(now()),
        "controller": {"python": platform.python_version(), "system": platform.platform()},
        "status": fleet.status(caller),
        "problems": fleet.problems(caller),
        "settings": fleet.settings(caller),
        "installations": installations.listing(caller),
        "pools": pools.listing(caller),
        "hosts": hosts.listing(caller),
        "fleet_file": fleet_file.export(caller),
        "runners": (await work.runners(caller, "all", None, None, IN_A_BUNDLE, 0)).items,
        "jobs": (await work.jobs(caller, None, None, None, IN_A_BUNDLE, 0)).items,
        "scaling_events": (await history.scaling_events(caller, None, IN_A_BUNDLE, 0)).items,
        "audit": (await fleet.audit(caller, None, None, IN_A_BUNDLE, 0)).items,
        "history": await history.history(caller, 86400.0),
    }
    # A mirror or a proxy is often written with its password.
    masked: dict[str, Any] = from_json(_USERINFO.sub(b"://", to_json(parts)))
    return masked
