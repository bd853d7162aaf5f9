"""A job, as GitHub tells of it and as the ledger keeps it."""

from dataclasses import dataclass
from typing import Literal

from actors.model.platform import ANY_PLATFORM, Platform
from actors.model.runner import Allocation, Folders, Peaks

JobStatus = Literal["waiting", "queued", "in_progress", "completed"]
STEP: dict[JobStatus, int] = {"waiting": 0, "queued": 1, "in_progress": 2, "completed": 3}

Unmatched = Literal["no_pool", "other_installation", "uncovered", "public"]
# What became of running a lost job again. Skipped: its run was past its first attempt, or too old.
Rerun = Literal["due", "asked", "skipped", "refused"]
Fault = Literal["runner_lost", "oom", "oom_sidecar"]


@dataclass(frozen=True, slots=True)
class JobNews:
    """One webhook's or one REST reply's account of a job.

    GitHub's `pending` and `requested` are no demand either, and arrive here as `waiting`. The
    runner and the start are set only once a runner really took the job.
    """

    id: int
    run_id: int
    repository: str  # OWNER/REPO
    status: JobStatus
    labels: tuple[str, ...]
    name: str = ""
    workflow: str = ""
    public: bool = False
    conclusion: str | None = None
    runner_name: str | None = None
    created_at: float | None = None
    started_at: float | None = None
    completed_at: float | None = None
    url: str = ""


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    installation_id: str
    run_id: int
    repository: str
    workflow: str
    name: str
    labels: tuple[str, ...]
    public: bool
    url: str
    status: JobStatus
    queued_at: float
    started_at: float | None = None
    completed_at: float | None = None
    conclusion: str | None = None
    # While it is queued, the pool that it is demand for. Afterwards, the pool whose runner took it.
    pool_id: str | None = None
    platform: Platform = ANY_PLATFORM  # What it asks of a host, where its pool's hosts differ.
    unmatched: Unmatched | None = None
    size_class: str | None = None  # The class that size routing chose, or would have.
    runner_name: str | None = None
    host_id: str | None = None
    allocation: Allocation | None = None
    folders: Folders | None = None
    peaks: Peaks | None = None
    fault: Fault | None = None
    rerun: Rerun | None = None
