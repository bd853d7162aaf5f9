"""What actors publish. Each entry has one writer, and reading it never queues behind an actor."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Literal, NamedTuple

from actors.model.checkup import Check
from actors.model.frames import ImageState, Observed, Usage
from actors.model.route import Reading, RouteStatus
from actors.model.runner import Allocation, FullFolder, Limits, RunnerState

Health = Literal["unknown", "healthy", "unhealthy", "gone", "incompatible"]
Hold = Literal["cpu", "memory"]

Cause = Literal[
    # What a finishing job or a passing minute clears.
    "at_capacity", "throttled", "short_cpu", "short_memory", "starting", "held_cpu", "kept",
    "history",
    # What waits for an operator.
    "cordoned", "unhealthy", "incompatible", "paused", "held_memory", "memory_taken", "low_disk",
    "warm",
    # What the pool can never use.
    "backend", "selector", "platform", "profile", "too_small",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why no host takes a pool's next runner: each host is counted once, under its first cause."""

    backend: str
    counts: tuple[tuple[Cause, int], ...]
    detail: str = ""


@dataclass(frozen=True, slots=True)
class PairSample:
    """What the two containers of a Docker-in-Docker runner used at one moment."""

    at: float
    pool_id: str
    runner_id: str
    allocation: Allocation
    used: tuple[Limits, Limits]


@dataclass(slots=True)
class Findings:
    """What a host has seen lately that advice is drawn from. Its actor alone writes it."""

    disk_waits_since: float | None = None
    jobs: dict[str, deque[float]] = field(default_factory=dict)  # When the last ended, by pool.
    pairs: deque[PairSample] = field(default_factory=deque)
    clientless: dict[str, str] = field(default_factory=dict)  # Images with no Docker, by pool.


class Condition(NamedTuple):
    checks: tuple[Check, ...] = ()
    checked_at: float | None = None
    twin_until: float = 0.0  # Until then, two agents are taken to share the host's credential.


UNCHECKED = Condition()


class HostStatus(NamedTuple):
    """Made at every heartbeat, and a frozen dataclass takes several times as long."""

    silent_since: float  # When it was last heard, or else when we began to listen.
    health: Health = "unknown"  # Unknown until it has been heard, or waited for, since our start.
    seen_at: float | None = None
    usage: Usage | None = None  # Only while it is fresh and believable.
    hold: Hold | None = None
    rung: int = 0
    throttle_reason: str = ""
    strays: int = 0  # Runners that the agent has and no pool does.
    images: tuple[ImageState, ...] = ()
    runners: tuple[Observed, ...] = ()  # As its agent last reported them.
    findings: Findings = Findings()
    condition: Condition = UNCHECKED


@dataclass(slots=True)
class Committed:
    """What is reserved on a host. Placement alone writes it."""

    runners: int = 0
    cpus: int = 0
    memory_mb: int = 0
    disk_mb: int = 0


@dataclass(frozen=True, slots=True)
class StartFailures:
    count: int
    cause: str
    failed_at: float
    retry_at: float


@dataclass(frozen=True, slots=True)
class PoolStatus:
    runners: Mapping[RunnerState, int] = field(default_factory=dict)
    queued: int = 0
    oldest_queued_at: float | None = None
    live: int = 0
    desired: int = 0
    failures: StartFailures | None = None  # Set while the pool backs off.
    at_maximum: bool = False  # Jobs wait because of max_runners.
    deferred: Mapping[str, int] = field(default_factory=dict)  # By each repository's limit.
    needs: tuple[tuple[int, int], ...] = ()  # The CPU and memory that waiting jobs needed before.
    coming: int = 0  # Runners that are about to take one of its queued jobs, or just have.
    last_ending: str = ""  # Why its last runner went.


@dataclass(frozen=True, slots=True)
class InstallationStatus:
    error: str = ""  # Why calls to GitHub fail, while they do.
    limited_until: float | None = None
    polled_at: float | None = None  # When the ledger was last reconciled in full.
    unmatched: Mapping[tuple[str, tuple[str, ...]], int] = field(default_factory=dict)
    """Queued jobs that ask for a self-hosted runner and have no pool, by cause and labels."""
    missing: tuple[str, ...] = ()  # Permissions.
    warnings: Mapping[str, str] = field(default_factory=dict)
    unresolved_groups: Mapping[str, str] = field(default_factory=dict)  # Why, by pool.
    set_errors: Mapping[str, str] = field(default_factory=dict)  # By pool.
    sweeping_since: float | None = None


@dataclass(frozen=True, slots=True)
class Crashed:
    at: float
    error: str
    count: int


@dataclass(slots=True)
class Board:
    hosts: dict[str, HostStatus] = field(default_factory=dict)
    committed: dict[str, Committed] = field(default_factory=dict)
    pools: dict[str, PoolStatus] = field(default_factory=dict)
    refusals: dict[str, Refusal] = field(default_factory=dict)  # While a pool finds no host.
    yielded: dict[str, float] = field(
        default_factory=dict
    )  # When a pool last gave way for fairness.
    installations: dict[str, InstallationStatus] = field(default_factory=dict)
    crashes: dict[str, Crashed] = field(default_factory=dict)  # By actor.
    lost_jobs: dict[str, tuple[float, int]] = field(default_factory=dict)  # The last one, by pool.
    routes: dict[str, RouteStatus] = field(default_factory=dict)
    variables: dict[str, dict[str, Reading]] = field(default_factory=dict)  # By route, then name.
    # When the last job to fail on a full folder did so, and its id. By pool.
    full_folders: dict[str, tuple[float, int, FullFolder]] = field(default_factory=dict)

    def forget(self, id: str) -> None:
        """Drops every entry about something that was deleted."""
        for table in fields(self):
            getattr(self, table.name).pop(id, None)
