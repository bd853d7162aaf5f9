"""GitHub's webhooks: whether a delivery is genuine, and what it says of a job."""

import hmac
import json
from urllib.parse import parse_qs

from pydantic import BaseModel, ValidationError

from actors.model.errors import Invalid
from actors.model.job import STEP, JobNews, JobStatus
from transport.github import shapes

MAX_BODY = 25 * 2**20  # GitHub sends nothing larger.
MOST_MARKS = 500_000  # Each `[` in a body can become a list of 56 bytes.
_ACTIONS: dict[str, JobStatus] = {status: status for status in STEP}
ACCESS_EVENTS = ("installation", "installation_repositories")  # The App's reach has changed.
_FORM = "application/x-www-form-urlencoded"


class _Event(BaseModel):
    action: str


class _JobEvent(BaseModel):
    workflow_job: shapes.Job
    repository: shapes.Repo


def signature(secret: str, body: bytes) -> str:
    """The value of X-Hub-Signature-256."""
    return "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()


def signed_by(secret: str, body: bytes, header: str | None) -> bool:
    if not header or not header.isascii():
        return False
    return hmac.compare_digest(signature(secret, body), header)


def parse(event: str, body: bytes, content_type: str) -> JobNews | None:
    """None for an event or an action that says nothing of a job. Raises `Invalid`."""
    if event != "workflow_job":
        return None
    if len(body) > MAX_BODY:
        raise Invalid("the webhook is larger than 25 MB, which GitHub never sends")
    if len(body) > MOST_MARKS and sum(map(body.count, b"[{,%")) > MOST_MARKS:
        raise Invalid(f"the webhook has over {MOST_MARKS} values, which no job's does")
    try:
        if content_type.lower().startswith(_FORM):
            payload = json.loads(parse_qs(body.decode(), max_num_fields=10)["payload"][0])
        else:
            payload = json.loads(body)
    except RecursionError:
        raise Invalid("the webhook's JSON is nested too deeply") from None
    except (ValueError, KeyError):
        raise Invalid("the webhook must be JSON, or a form with JSON in `payload`") from None
    return news_in(payload)


def news_in(payload: object) -> JobNews | None:
    """As `parse`, for a `workflow_job` payload that is already decoded."""
    try:
        action = _ACTIONS.get(_Event.model_validate(payload).action)
        if action is None:
            return None
        event = _JobEvent.model_validate(payload)
    except ValidationError as error:
        raise Invalid(f"not a workflow_job webhook: {shapes.first_fault(error)}") from None
    job, repository = event.workflow_job, event.repository
    return job.news(repository.full_name, repository.public, _status(action, job.step))


def _status(action: JobStatus, reported: JobStatus) -> JobStatus:
    """The two can differ. A job is demand only if both say so, and has started if either does."""
    earlier, later = sorted((action, reported), key=STEP.__getitem__)
    return earlier if later == "queued" else later
