"""What an installation asks of GitHub beside runners and jobs: access, groups and second tries."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Protocol

Want = Literal["runners", "jobs", "reruns", "variables"]


@dataclass(frozen=True, slots=True)
class Group:
    id: int
    name: str
    default: bool = False
    for_all: bool = True  # Every repository and workflow may use it, if it is not public.
    public: bool = False


@dataclass(frozen=True, slots=True)
class Delivery:
    """One attempt to deliver a webhook about a job."""

    id: int
    guid: str  # The same for each attempt.
    first: bool
    accepted: bool


@dataclass(frozen=True, slots=True)
class RunState:
    completed: bool
    attempt: int


class Administration(Protocol):
    """Any call may raise `GitHubError`."""

    def forget_token(self) -> None:
        """An App's token keeps the permissions that it was made with."""

    async def missing(self, wants: Collection[Want], thorough: bool) -> list[str]:
        """The permissions that the credential lacks. `thorough` also tries a harmless write."""

    async def groups(self) -> list[Group]: ...

    async def create_group(self, name: str, public: bool) -> Group: ...

    async def open_group(self, group: Group, public: bool) -> Group: ...

    async def deliveries(self, since: float) -> list[Delivery]:
        """Newest first. There are none where the webhook is not known."""

    async def redeliver(self, delivery_id: int) -> None: ...

    async def run(self, repository: str, run_id: int) -> RunState: ...

    async def rerun_job(self, repository: str, job_id: int) -> None: ...

    async def rerun_failed(self, repository: str, run_id: int) -> None: ...
