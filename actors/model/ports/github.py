"""GitHub, as one installation sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, Protocol

from actors.model.frames import Download, Enrolment
from actors.model.job import JobNews
from actors.model.platform import Platform
from actors.model.ports.administration import Administration

if TYPE_CHECKING:
    from actors.model.ports.scale_sets import ScaleSets


class GitHubError(Exception):
    """The message is for operators, and holds no secret."""


class Unavailable(GitHubError):
    """No answer, or a 5xx. A write may or may not have taken effect."""


class Rejected(GitHubError):
    """GitHub said no, and did nothing."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class NoProgram(Rejected):
    """The runner program that a pool needs does not exist, which is no fault of the credential."""

    def __init__(self, message: str) -> None:
        super().__init__(404, message)


class Need(IntEnum):
    """Who goes first when calls are scarce."""

    REGISTER = 0
    STEER = 1  # Variables.
    CLEAN_UP = 2
    POLL = 3


@dataclass(frozen=True, slots=True)
class Call:
    """One HTTP request, about to be made."""

    need: Need
    endpoint: str  # The method and the path's template.
    write: bool
    runner: str = ""  # The name that it would register.
    service: bool = False  # It goes to the scale sets' service, which has limits of its own.
    held: float = 0.0  # For how long GitHub may hold it before it answers.


@dataclass(frozen=True, slots=True)
class Answer:
    """What a request's outcome says about the budget."""

    status: int | None  # None: no answer came.
    limit: int | None = None
    remaining: int | None = None
    reset: float | None = None  # Unix time.
    retry_after: float | None = None
    limited: bool = False  # It was refused for a rate limit, primary or secondary.


class Pacer(Protocol):
    """A client takes a turn for each request. One that was rate limited takes another turn."""

    async def admit(self, call: Call) -> None: ...

    def done(self, call: Call, answer: Answer) -> None:
        """Follows each `admit` that returned, even when the request is cancelled."""


@dataclass(frozen=True, slots=True)
class Registration:
    id: int | None  # None: the runner registers itself, with the `enrolment`.
    jit_config: str
    enrolment: Enrolment | None = None

    def __repr__(self) -> str:
        return f"Registration({self.id})"


@dataclass(frozen=True, slots=True)
class Listed:
    """A runner in GitHub's list."""

    id: int
    name: str
    online: bool
    busy: bool


@dataclass(frozen=True, slots=True)
class Repository:
    name: str  # OWNER/REPO
    public: bool = False
    pushed_at: float = 0.0


@dataclass(frozen=True, slots=True)
class Runs:
    ids: tuple[int, ...]
    truncated: bool = False


Removal = Literal["removed", "absent", "busy"]


class GitHub(Protocol):
    """Any call may raise `GitHubError`. Listings read every page, or raise."""

    @property
    def admin(self) -> Administration: ...

    @property
    def sets(self) -> "ScaleSets": ...

    async def register(self, name: str, labels: Sequence[str], group_id: int) -> Registration: ...

    async def enrolment(self, labels: Sequence[str], group: str) -> Enrolment:
        """For a runner that is not ephemeral. An empty `group` is the default one."""

    async def exists(self, runner_id: int) -> bool: ...

    async def deregister(self, runner_id: int) -> Removal: ...

    async def runners(self, name: str | None = None) -> list[Listed]: ...

    async def download(self, platform: Platform, version: str = "") -> Download: ...

    async def repositories(self) -> list[Repository]:
        """Those that the installation covers, without the archived and the disabled."""

    async def runs(self, repository: Repository, status: str) -> Runs: ...

    async def run_jobs(self, repository: Repository, run_id: int) -> Sequence[JobNews]: ...

    async def job(self, repository: Repository, job_id: int) -> JobNews | None:
        """None when GitHub no longer knows the job."""

    async def variable(self, name: str, repository: str | None) -> str | None:
        """An Actions variable of the repository, or else of the installation's own target."""

    async def set_variable(self, name: str, value: str, repository: str | None) -> None: ...
