"""A runner: one registration at GitHub and one container or process on a host."""

from dataclasses import dataclass
from typing import Literal

from actors.model.platform import Platform

RunnerState = Literal[
    "provisioning", "registering", "idle", "busy", "draining", "failed", "removed"
]
# How it is registered: by a JIT config from the REST API or from a scale set, or by itself.
Kind = Literal["jit", "set", "reusable"]
Source = Literal["pool", "host", "profile", "reduced", "history"]

MOVES: dict[RunnerState, tuple[RunnerState, ...]] = {
    "provisioning": ("registering", "draining", "failed", "removed"),
    "registering": ("idle", "busy", "draining", "failed", "removed"),
    "idle": ("busy", "draining", "failed", "removed"),
    "busy": ("idle", "draining", "failed", "removed"),
    "draining": ("busy", "failed", "removed"),
    "failed": ("removed",),
    "removed": (),
}
STARTING: tuple[RunnerState, ...] = ("provisioning", "registering")
LIVE: tuple[RunnerState, ...] = (*STARTING, "idle", "busy", "draining")


@dataclass(frozen=True, slots=True)
class Limits:
    """One container's limits: CPU in hundredths, the rest in MB. 0 is no limit, or no swap."""

    cpus: int = 0
    memory_mb: int = 0
    swap_mb: int = 0


@dataclass(frozen=True, slots=True)
class Allocation:
    """What a runner is charged on its host, and what its containers are given for that."""

    cpus: int = 0
    memory_mb: int = 0
    disk_mb: int = 0
    source: Source = "host"
    runner: Limits = Limits()
    sidecar: Limits = Limits()

    @property
    def given(self) -> Limits:
        """Both containers together."""
        return Limits(
            self.runner.cpus + self.sidecar.cpus, self.runner.memory_mb + self.sidecar.memory_mb
        )


@dataclass(frozen=True, slots=True)
class Folders:
    """The size of each in-memory folder. 0 leaves it on disk."""

    work: int = 0
    tmp: int = 0
    daemon: int = 0


@dataclass(frozen=True, slots=True)
class FullFolder:
    name: str  # One of the fields of `Folders`.
    size_mb: int
    used_mb: int


@dataclass(frozen=True, slots=True)
class Peaks:
    """The most that a runner used. None was never measured."""

    cpus: int | None = None
    memory_mb: int | None = None
    work_mb: int | None = None
    tmp_mb: int | None = None
    daemon_mb: int | None = None

    @property
    def saw_folders(self) -> bool:
        return (self.work_mb, self.tmp_mb, self.daemon_mb) != (None, None, None)


@dataclass(frozen=True, slots=True)
class Exit:
    """How a runner ended."""

    code: int | None = None  # None: it never ran, or nobody saw it go.
    oom: Literal["runner", "sidecar"] | None = None
    cause: str = ""  # Why it could not start, or what its log says went wrong.
    log: str = ""  # Its last lines.


@dataclass(frozen=True, slots=True)
class Runner:
    id: str
    name: str
    pool_id: str
    host_id: str
    installation_id: str
    platform: Platform
    image: str
    allocation: Allocation
    folders: Folders
    created_at: float
    changed_at: float  # When it entered its state.
    recipe: str = ""  # A digest of what it was made from, which tells when it is out of date.
    state: RunnerState = "provisioning"
    # The two things to clean up. The row stays open until both are false.
    placed: bool = True  # It holds room on its host.
    registered: bool = True  # GitHub may have a registration under its name.
    github_id: int | None = None
    job_id: int | None = None
    forced: bool = False  # It is to be stopped even if it looks busy.
    interrupt_at: float | None = None  # When an operator's drain stops waiting for its job.
    reason: str = ""  # Why it is draining, failed or removed.
    log: str = ""  # The last lines of one that failed.
    rescues: tuple[str, ...] = ()  # The labels of a route's origin, in place of its pool's own.
    kind: Kind = "jit"
    group_id: int | None = None
    program: str = ""  # The file of the runner program, where there is no image.

    @property
    def open(self) -> bool:
        return self.state != "removed" or self.placed or self.registered
