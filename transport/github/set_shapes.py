"""The fields that we read of the Actions service's JSON. The rest is ignored."""

from typing import Annotated, Any, Generic, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from actors.model.ports.scale_sets import Batch, ScaleSet, SetJob, SetSpec, SetStep, Statistics
from transport.github.actions_service import Address, Token
from transport.github.shapes import MAX_LABELS, Id, Numbered, Repo, Text, unix_time

T = TypeVar("T")
JOB_MESSAGES = "RunnerScaleSetJobMessages"
_STEPS: dict[str, SetStep] = {
    "JobAvailable": "offered",
    "JobAssigned": "assigned",
    "JobStarted": "started",
    "JobCompleted": "completed",
}
_Count = Annotated[int, Field(ge=0, lt=2**31)]


class _Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Values(BaseModel, Generic[T]):
    value: list[T] | None = None


class Named(Numbered):
    name: Text


class _Label(BaseModel):
    name: Text


class Set(_Shape):
    id: Id
    name: Text
    runner_group_id: int = 1
    labels: list[_Label] | None = None

    @property
    def plain(self) -> ScaleSet:
        labels = frozenset(it.name.lower() for it in self.labels or ())
        return ScaleSet(self.id, SetSpec(self.name, labels, self.runner_group_id))


class _Statistics(_Shape):
    total_assigned_jobs: _Count = 0
    total_running_jobs: _Count = 0

    @property
    def plain(self) -> Statistics:
        return Statistics(self.total_assigned_jobs, self.total_running_jobs)


class Session(_Shape):
    # Counting a Unicode class such as \w would compile to 6 MB.
    session_id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$", max_length=64)]
    message_queue_url: Address
    message_queue_access_token: Token
    statistics: _Statistics | None = None


class JitConfig(BaseModel):
    runner: Numbered
    config: Annotated[Token, Field(alias="encodedJITConfig")]


class _Item(_Shape):
    message_type: str
    job_id: Text = ""
    runner_request_id: int = 0
    owner_name: str = ""
    repository_name: str = ""
    workflow_run_id: int = 0
    request_labels: Annotated[tuple[Text, ...], Field(max_length=MAX_LABELS)] | None = None
    queue_time: AwareDatetime | None = None
    runner_name: Text | None = None


class Message(_Shape):
    message_id: Annotated[int, Field(ge=0)]
    message_type: str
    statistics: _Statistics | None = None
    body: str | None = None

    @property
    def plain(self) -> Batch:
        """What cannot be read is skipped, or its message would come again for ever."""
        try:
            items = _ITEMS.validate_json(self.body or "[]")
        except ValidationError:
            items = []
        jobs = filter(None, map(_job, items)) if self.message_type == JOB_MESSAGES else ()
        return Batch(
            self.message_id, self.statistics.plain if self.statistics else None, tuple(jobs)
        )


_ITEMS = TypeAdapter(list[Any])


def _job(value: Any) -> SetJob | None:
    try:
        it = _Item.model_validate(value)
        step = _STEPS[it.message_type]
    except (ValidationError, KeyError):
        return None
    try:
        repository = Repo(full_name=f"{it.owner_name}/{it.repository_name}").full_name
    except ValidationError:
        repository = ""
    return SetJob(
        key=it.job_id or str(it.runner_request_id),
        step=step,
        request_id=it.runner_request_id,
        repository=repository,
        run_id=it.workflow_run_id,
        labels=it.request_labels or (),
        queued_at=unix_time(it.queue_time),
        runner_name=it.runner_name or None,
    )
