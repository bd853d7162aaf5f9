"""The fields that we read of GitHub's JSON, in replies and webhooks alike. The rest is ignored."""

import re
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, ValidationError

from actors.model.job import JobNews, JobStatus

MAX_LABELS = 100
MAX_TEXT = 1_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_STATUSES: dict[str | None, JobStatus] = {
    "queued": "queued",
    "in_progress": "in_progress",
    "completed": "completed",
}


def storable(text: str | None) -> str:
    """Databases take neither a NUL nor half of a surrogate pair, and JSON can carry both."""
    if not text:
        return ""
    if len(text) <= MAX_TEXT and text.isprintable():
        return text
    return _UNSTORABLE.sub("\ufffd", text[:MAX_TEXT])


def first_fault(error: ValidationError) -> str:
    """Names the field and not its value, which may be a secret."""
    fault = error.errors(include_input=False, include_url=False)[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'the body'}: {fault['msg']}"


def unix_time(moment: datetime | None) -> float | None:
    return None if moment is None or moment.year < 1970 else moment.timestamp()


Id = Annotated[int, Field(strict=True, gt=0, lt=2**63)]
Text = Annotated[str, AfterValidator(storable)]
_PART = r"\.*[A-Za-z0-9_-][A-Za-z0-9._-]*"  # It goes into URLs, so it is never only dots.


class Numbered(BaseModel):
    id: Id


class Repo(BaseModel):
    full_name: Annotated[str, Field(max_length=200, pattern=f"^{_PART}/{_PART}$")]
    private: bool = False  # Unless GitHub says so, strangers may be able to queue jobs.
    visibility: str | None = None

    @property
    def public(self) -> bool:
        return self.visibility == "public" if self.visibility else not self.private


class ListedRepo(Repo):
    archived: bool = False
    disabled: bool = False
    pushed_at: AwareDatetime | None = None


class Job(BaseModel):
    id: Id
    run_id: Id
    status: str
    labels: Annotated[tuple[str, ...], Field(max_length=MAX_LABELS)]
    name: str | None = None
    workflow_name: str | None = None
    conclusion: str | None = None
    runner_id: int | None = None
    runner_name: str | None = None
    created_at: AwareDatetime | None = None
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None
    html_url: str | None = None

    @property
    def step(self) -> JobStatus:
        return _STATUSES.get(self.status, "waiting")

    def news(self, repository: str, public: bool, status: JobStatus | None = None) -> JobNews:
        status = status or self.step
        over = status == "completed"
        # GitHub fills in the start, and at times the runner, of a job that nobody has taken.
        taken = status == "in_progress" or (over and bool(self.runner_id))
        url = storable(self.html_url)
        return JobNews(
            id=self.id,
            run_id=self.run_id,
            repository=repository,
            status=status,
            labels=tuple(map(storable, self.labels)),
            name=storable(self.name),
            workflow=storable(self.workflow_name),
            public=public,
            conclusion=(storable(self.conclusion) or None) if over else None,
            runner_name=(storable(self.runner_name) or None) if taken else None,
            created_at=unix_time(self.created_at),
            started_at=unix_time(self.started_at) if taken else None,
            completed_at=unix_time(self.completed_at) if over else None,
            url=url if url.startswith(("https://", "http://")) else "",
        )


class Runner(BaseModel):
    id: Id
    name: Text
    status: str
    busy: bool


class JitConfig(BaseModel):
    runner: Numbered
    encoded_jit_config: Annotated[str, Field(pattern=r"^[!-~]+$", repr=False)]


class Application(BaseModel):
    os: str
    architecture: str
    download_url: Annotated[str, Field(pattern=r"^https?://")]
    filename: Annotated[str, Field(pattern=f"^{_PART}$")]
    sha256_checksum: str | None = None
    temp_download_token: Annotated[str | None, Field(repr=False)] = None


class Asset(BaseModel):
    name: str
    browser_download_url: Annotated[str, Field(pattern=r"^https?://")]


class Release(BaseModel):
    body: str | None = None
    assets: list[Asset]


class Variable(BaseModel):
    value: str


class AccessToken(BaseModel):
    token: Annotated[str, Field(pattern=r"^[!-~]+$", repr=False)]
    expires_at: AwareDatetime


class AppInstallation(Numbered):
    permissions: dict[str, str] = {}
    suspended_at: str | None = None


class Jobs(BaseModel):
    jobs: list[Job]


class Runners(BaseModel):
    runners: list[Runner]


class WorkflowRuns(BaseModel):
    workflow_runs: list[Numbered]


class InstallationRepos(BaseModel):
    repositories: list[ListedRepo]
