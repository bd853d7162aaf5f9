"""Records to rows and back. A row is a tuple in the order of its table's columns."""

import json

from cryptography.fernet import Fernet
from pydantic import SecretStr, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from actors.model.chronicle import ScalingEvent
from actors.model.errors import Conflict
from actors.model.event import Event
from actors.model.host import Host, Throttle
from actors.model.job import Job
from actors.model.ports.store import D, Document
from actors.model.runner import Peaks, Runner
from actors.model.tokens import ApiToken, JoinToken
from actors.model.units import format_size

Row = tuple[object, ...]

JOB = TypeAdapter(Job)
RUNNER = TypeAdapter(Runner)
EVENT = TypeAdapter(Event)
SCALING = TypeAdapter(ScalingEvent)
# Every other kind is sealed, so that a new one is safe until someone decides otherwise.
HOLD_NO_SECRET = (Host, Throttle, ApiToken, JoinToken)
_UNMEASURED = Peaks()


def job_row(job: Job) -> Row:
    began, ended = job.started_at, job.completed_at
    peaks = job.peaks or _UNMEASURED
    return (
        job.id,
        job.installation_id,
        job.repository,
        job.repository.lower(),
        job.workflow,
        job.name,
        job.status,
        job.conclusion,
        job.pool_id,
        job.host_id,
        _granted(job),
        job.queued_at,
        closed_at(job),
        # GitHub's clock and ours can disagree by a moment.
        None if began is None else max(began - job.queued_at, 0.0),
        None if began is None or ended is None else max(ended - began, 0.0),
        job.fault,
        peaks.cpus,
        peaks.memory_mb,
        JOB.dump_json(job, exclude_defaults=True).decode(),
    )


def closed_at(job: Job) -> float | None:
    if job.status != "completed":
        return None
    return job.queued_at if job.completed_at is None else job.completed_at


def _granted(job: Job) -> str | None:
    if not job.allocation:
        return None
    it = job.allocation.given
    return format_size(it.cpus, it.memory_mb) or "unlimited"


def runner_row(runner: Runner) -> Row:
    return (
        runner.id,
        runner.name,
        runner.pool_id,
        runner.host_id,
        runner.installation_id,
        runner.state,
        runner.created_at,
        None if runner.open else runner.changed_at,
        RUNNER.dump_json(runner, exclude_defaults=True).decode(),
    )


def event_row(event: Event) -> Row:
    """Without the id, which the database gives."""
    return event.at, event.kind, event.subject, EVENT.dump_json(event).decode()


def document_key(document: Document) -> tuple[str, str]:
    return type(document).__name__, vars(document)["id"]


def document_row(document: Document, key: Fernet) -> Row:
    body = json.dumps(document.model_dump(), default=_reveal).encode()
    sealed = type(document) not in HOLD_NO_SECRET
    return *document_key(document), sealed, key.encrypt(body) if sealed else body


def read_document(kind: type[D], sealed: bool, body: bytes, key: Fernet) -> D:
    try:
        return kind.model_validate(json.loads(key.decrypt(body) if sealed else body))
    except ValidationError as failure:
        place = ".".join(map(str, (kind.__name__, *failure.errors()[0]["loc"])))
        raise Conflict(
            "newer_database",
            f"this release cannot read the stored {place}, which a newer one may have written: "
            "upgrade Zoomies, or restore a backup from this release",
        ) from None


def _reveal(value: object) -> object:
    return value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)
