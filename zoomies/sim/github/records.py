"""What the stand-in knows. A `version` moves whenever the record's REST body would: its ETag."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from actors.model.job import JobStatus

Json = dict[str, Any]
Gone = Literal["done", "deleted"]  # Its job ended, or it was deleted while idle.


@dataclass(slots=True, eq=False)
class Scope:
    """The organisation or a repository: either can have runners and variables."""

    runners: "dict[str, Runner]" = field(default_factory=dict)  # By name.
    runners_version: int = 0
    variables: dict[str, Json] = field(default_factory=dict)  # By name, in upper case.


@dataclass(slots=True, eq=False)
class Group:
    id: int
    name: str
    public: bool = False
    visibility: str = "all"


@dataclass(slots=True, eq=False)
class Repo:
    id: int
    name: str  # OWNER/REPO
    pushed_at: float
    public: bool = False
    archived: bool = False
    scope: Scope = field(default_factory=Scope, repr=False)
    runs: "defaultdict[str, dict[int, Run]]" = field(  # By status.
        default_factory=lambda: defaultdict(dict), repr=False
    )
    runs_versions: Counter[str] = field(default_factory=Counter, repr=False)  # By status.
    version: int = 0


@dataclass(slots=True, eq=False)
class Run:
    id: int
    repo: Repo
    workflow: str
    created_at: float
    status: JobStatus = "queued"
    jobs: "list[Job]" = field(default_factory=list, repr=False)
    tally: Counter[JobStatus] = field(default_factory=Counter, repr=False)
    changed_at: float = 0.0
    attempt: int = 1
    version: int = 0

    def implied_status(self) -> JobStatus:
        """A run that has started is in progress even while its other jobs are queued."""
        if self.tally["in_progress"] or (self.tally["queued"] and self.tally["completed"]):
            return "in_progress"
        if self.tally["queued"]:
            return "queued"
        return "waiting" if self.tally["waiting"] else "completed"


@dataclass(slots=True, eq=False)
class Job:
    id: int
    run: Run
    name: str
    labels: tuple[str, ...]
    script: str  # What a stand-in runner executes.
    status: JobStatus
    created_at: float
    started_at: float | None = None
    completed_at: float | None = None
    conclusion: str | None = None
    runner: "Runner | None" = None
    attempt: int = 1
    again_of: "Job | None" = field(default=None, repr=False)
    version: int = 0
    body: Json | None = field(default=None, repr=False)  # As last shown, until the job changes.


@dataclass(slots=True, eq=False)
class Runner:
    id: int
    name: str
    labels: tuple[str, ...]
    scope: Scope = field(repr=False)
    jit_config: str = field(repr=False)
    group_id: int = 1
    ephemeral: bool = True
    line: Scope | None = field(default=None, repr=False)  # Its scale set's, if it has one.
    online: bool = False
    busy: bool = False
    job: Job | None = field(default=None, repr=False)
    on_job: Callable[[Job], object] | None = field(default=None, repr=False)
    on_gone: Callable[[Gone], object] | None = field(default=None, repr=False)
    on_rest: Callable[[Job], object] | None = field(default=None, repr=False)
