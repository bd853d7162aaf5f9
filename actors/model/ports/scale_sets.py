"""Runner scale sets: GitHub assigns jobs to a named set, and tells its one listener how many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from actors.model.ports.github import Registration, Removal

SetStep = Literal["offered", "assigned", "started", "completed"]


@dataclass(frozen=True, slots=True)
class SetSpec:
    name: str
    labels: frozenset[str]  # In lower case.
    group_id: int


@dataclass(frozen=True, slots=True)
class ScaleSet:
    id: int
    spec: SetSpec


@dataclass(frozen=True, slots=True)
class SetJob:
    """One message about a job."""

    key: str  # Not the job's id in the REST API.
    step: SetStep
    request_id: int
    repository: str
    run_id: int
    labels: tuple[str, ...]
    queued_at: float | None
    runner_name: str | None


@dataclass(frozen=True, slots=True)
class Statistics:
    assigned: int = 0  # The runners that are wanted. It includes those that are running a job.
    running: int = 0


@dataclass(frozen=True, slots=True)
class Batch:
    id: int
    statistics: Statistics | None
    jobs: tuple[SetJob, ...]


class SetSession(Protocol):
    id: str
    statistics: Statistics  # As they were when it began.

    async def next(self, capacity: int) -> Batch | None:
        """Waits for up to a minute. A batch comes again until it is acknowledged."""

    async def acknowledge(self, batch: Batch) -> None: ...

    async def acquire(self, request_ids: Sequence[int]) -> None:
        """Asks for jobs that were only offered."""


class ScaleSets(Protocol):
    """Any call may raise `GitHubError`."""

    async def group_id(self, name: str) -> int: ...

    async def get(self, set_id: int) -> ScaleSet | None: ...

    async def find(self, spec: SetSpec) -> ScaleSet | None:
        """The set of that name in that group."""

    async def create(self, spec: SetSpec) -> ScaleSet: ...

    async def update(self, set_id: int, spec: SetSpec) -> ScaleSet: ...

    async def delete(self, set_id: int) -> None: ...

    async def open(self, set_id: int, owner: str) -> SetSession:
        """It is refused while the set has another session."""

    async def close(self, set_id: int, session_id: str) -> None: ...

    async def register(self, set_id: int, name: str) -> Registration: ...

    async def deregister(self, runner_id: int) -> Removal: ...

    async def exists(self, runner_id: int) -> bool: ...

    async def named(self, name: str) -> int | None:
        """The id of the runner that has this name."""
