"""A host: what its operator set, and what its agent reports."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from actors.model.platform import Platform, as_label
from actors.model.schema import (
    Count,
    Cpus,
    FolderSize,
    Labels,
    Misfit,
    Name,
    RunnerCpus,
    RunnerMemory,
    Spec,
    megabytes,
)
from actors.model.settings import Backend, SizeClass
from actors.model.update import Attempt, Updater

Sentence = Annotated[str, Field(max_length=2000)]
FEATURES = ("tmpfs", "elastic_cpu", "elastic_memory")


class Machine(Spec):
    """What an agent reports about its machine. A figure of 0 was not measured."""

    os: Name = "linux"
    arch: Name = "amd64"
    backends: tuple[Backend, ...] = ("docker",)
    cpus: Cpus = 0
    memory_mb: Annotated[Count, megabytes(256)] = 0
    disk_total_mb: Count = 500 * 1024
    disk_free_mb: Count | None = None
    """As it was when the rest was measured. Unset, all of it."""
    cpu_mhz: Count = 0
    memory_mts: Count = 0
    disk_kind: Literal["ssd", "hdd"] | None = None
    enforces: tuple[Literal["cpus", "memory"], ...] | None = ("cpus", "memory")
    """The limits that its engine can apply. Null when the engine did not say."""
    features: Annotated[tuple[Name, ...], Field(max_length=100)] = FEATURES
    unavailable: dict[Backend, Sentence] = {}
    """Why each missing backend is missing, in the agent's words."""
    jobs_share_account: bool = False
    """Whether jobs on the process backend run as the agent's own account."""
    version: Annotated[str, Field(max_length=64)] = ""

    @property
    def platform(self) -> Platform:
        return Platform(as_label(self.os), as_label(self.arch))


class Minimum(Spec):
    cpus: RunnerCpus = 0
    """The least CPU that a runner is given here."""
    memory_mb: RunnerMemory = 0
    """The least memory that a runner is given here."""


class Standard(Spec):
    cpus: RunnerCpus = 0
    """The CPUs of one runner here, which also decide the slots."""
    memory_mb: RunnerMemory = 0
    """The memory of one runner here, which also decides the slots."""
    burst_max_cpus: RunnerCpus = 0
    """The most CPU that one runner may reach here, loans included."""
    burst_max_memory_mb: RunnerMemory = 0
    """The most memory that one runner may reach here, loans included."""


class HostTmpfs(Spec):
    disabled: bool = False
    """Keep every folder on disk here."""
    max_mb: FolderSize = 0
    """The most that one in-memory folder may be here."""
    work_mb: FolderSize = 0
    """The size asked for the work folder where a pool types none."""
    tmp_mb: FolderSize = 0
    """The size asked for /tmp where a pool types none."""
    daemon_mb: FolderSize = 0
    """The size asked for the sidecar's image store where a pool types none."""

    @model_validator(mode="after")
    def _off_has_no_sizes(self) -> Self:
        if self.disabled and (self.max_mb or self.work_mb or self.tmp_mb or self.daemon_mb):
            raise Misfit("disabled", "cannot be set with a size; set the host's tmpfs sizes to 0")
        return self


class RunnerProfile(Spec):
    minimum: Minimum = Minimum()
    standard: Standard = Standard()
    tmpfs: HostTmpfs = HostTmpfs()

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        for figure in ("cpus", "memory_mb"):
            least, size = getattr(self.minimum, figure), getattr(self.standard, figure)
            if 0 < size < least:
                raise Misfit(f"minimum.{figure}", f"{least:g} is above the standard of {size:g}")
            if 0 < getattr(self.standard, f"burst_max_{figure}") < max(least, size):
                raise Misfit(f"standard.burst_max_{figure}", "is below the size of a runner here")
        return self


class Priority(Spec):
    override: Annotated[int, Field(ge=0, le=100)] | None = None
    """Pins the host's score, from 0 (last) to 100 (first)."""


class HostSpec(Spec):
    name: Name
    """A unique name."""
    capacity: Annotated[Count, Field(le=10_000)] = 1
    """The most runners at once. 0 pauses the host."""
    labels: Labels = {}
    """What pools' host selectors match."""
    cordoned: bool = False
    """A cordoned host keeps its runners and takes no new ones."""
    reserve_cpus: Count = 0
    """Whole cores held back from runners."""
    reserve_memory_mb: Annotated[Count, megabytes(256)] = 0
    """Memory held back from runners."""
    reserve_disk_mb: Annotated[Count, megabytes(1024)] = 0
    """Free disk below which the host takes no runner."""
    auto_adjust: bool | None = None
    """Keep it at its recommended capacity and reserves. Unset follows the fleet."""
    runner_profile: RunnerProfile = RunnerProfile()
    priority: Priority = Priority()


class Host(HostSpec):
    id: str
    machine: Machine
    embedded: bool = False
    token_hash: str = ""
    """SHA-256 of its agent's credential."""
    joined_at: float = 0.0
    adjusted_at: float | None = None
    """When auto-adjust last moved it."""
    size_class: SizeClass | None = None
    throttle_cleared_at: float = 0.0
    """When something last voided the throttle: an operator, a re-join or new figures."""
    updater: Updater | None = None
    """Null for an agent that has said nothing of updating itself."""
    update_attempt: Attempt | None = None
    enrolled_with: dict[str, object] = {}
    """The `agent` settings that the controller's own machine was last given."""


class Throttle(Spec):
    """The rung of the throttle ladder that a host stands on, kept across restarts."""

    id: str
    rung: int = 0
    stepped_at: float = 0.0
    cause: str = ""
    cleared_at: float = 0.0
    """The host's `throttle_cleared_at` as it was then. Any other value there voids the rung."""
