"""What crosses the link between a host actor and its agent.

Each frame states all that its sender believes, so one that is lost, late or repeated needs no
special case. A frame holds no time of day, since an agent's clock is not trusted.
"""

from dataclasses import dataclass
from typing import Literal

from actors.model.checkup import Checkup
from actors.model.host import Machine
from actors.model.pool import BurstMode, DockerMode, PullPolicy
from actors.model.runner import Allocation, Exit, Folders, Limits, Peaks
from actors.model.schema import Count, Labels, Name, Spec
from actors.model.settings import Backend
from actors.model.update import Updater

PROTOCOL = 1

Stamp = tuple[int, int, int]  # The controller's epoch, the host actor's incarnation, a count.
NO_STAMP: Stamp = (0, 0, 0)
Phase = Literal["starting", "online", "busy", "ended"]
CpuState = Literal["boosted", "guaranteed", "observing", "off", "throttled"]
MemoryOutcome = Literal[
    "healthy", "raised", "at_ceiling", "pool_empty", "host_floor", "unmeasured", "unsupported",
    "failed",
]  # fmt: skip


class JoinRequest(Spec):
    token: str
    name: Name
    machine: Machine
    protocol: int = PROTOCOL
    capacity: Count = 0  # 0: the operator typed none.
    labels: Labels = {}
    agent_token: str = ""  # The credential from an earlier join, which proves a right to the name.
    same_host: bool = False  # No new name was asked for, so one that an operator gave it stands.


class Joined(Spec):
    host_id: str
    name: str
    agent_token: str


@dataclass(frozen=True, slots=True)
class Download:
    """The runner program, for the process backend."""

    url: str
    filename: str
    sha256: str | None = None
    token: str | None = None


@dataclass(frozen=True, slots=True, repr=False)
class Enrolment:
    """What `config.sh` needs to register a runner that takes job after job."""

    url: str
    token: str
    labels: tuple[str, ...]
    group: str = ""


@dataclass(frozen=True, slots=True)
class CacheMount:
    source: str  # A volume prefix, or an absolute path.
    key: str  # Safe as a file or volume name. Runners with the same key share a cache.
    size_limit: int = 0


@dataclass(frozen=True, slots=True)
class Workload:
    """Which runner a container or process is. An engine keeps this beside it, for adoption."""

    id: str
    name: str
    pool_id: str
    installation_id: str
    backend: Backend
    allocation: Allocation
    folders: Folders = Folders()
    reusable: bool = False  # It takes job after job.


@dataclass(frozen=True, slots=True)
class Launch:
    """All that is needed to start one runner. It holds secrets, and is never stored or logged."""

    workload: Workload
    jit_config: str
    image: str = ""
    pull_policy: PullPolicy = "if-not-present"
    env: tuple[tuple[str, str], ...] = ()
    run_as_root: bool = False
    docker_mode: DockerMode = "none"
    docker_wait: float = 0.0  # 0 is the image's own two minutes.
    pids_limit: int = 0
    cache: CacheMount | None = None
    download: Download | None = None
    enrolment: Enrolment | None = None  # In place of the JIT config.

    def __repr__(self) -> str:
        return f"Launch({self.workload.name})"


@dataclass(frozen=True, slots=True)
class Prewarm:
    """An image to have ready. A higher `round` asks for its tag to be checked again."""

    backend: Backend
    image: str
    with_sidecar: bool
    round: int
    urgent: bool = False  # Someone is waiting for it, so it skips the jitter.


@dataclass(frozen=True, slots=True)
class Burst:
    """What one pool's runners may be lent on this host. A ceiling of 0 is none."""

    pool_id: str = ""
    cpu_mode: BurstMode = "off"
    max_cpus: int = 0
    memory_mode: BurstMode = "off"
    max_memory_mb: int = 0  # The pool's. 0 is half as much again as the runner was given.
    host_max_memory_mb: int = 0
    spill_mb: int = 0


@dataclass(frozen=True, slots=True)
class Terms:
    """The bounds within which an agent sets its containers' limits. CPU is in hundredths."""

    allocatable_cpus: int = 0
    reserve_memory_mb: int = 0
    cpu_factor: float = 1.0  # The part of its CPU that a throttle leaves a runner.
    pressed: bool = False  # The host is held or throttled, so no CPU is lent.
    queued_cpus: int = 0  # One runner's worth, while a job that could run here waits for one.
    queued_memory_mb: int = 0
    bursts: tuple[Burst, ...] = ()


NO_TERMS = Terms()


@dataclass(frozen=True, slots=True)
class Errands:
    """What is asked of the machine, as opposed to its runners."""

    check_round: int = 0  # A higher one asks for the health checks now.
    update: str = ""  # The id of an attempt to update the agent, until it is settled.
    update_to: str = ""


NO_ERRANDS = Errands()


@dataclass(frozen=True, slots=True)
class Orders:
    stamp: Stamp
    session: str  # The run of the agent that they are meant for.
    heard: int = 0  # The last report that the controller has read.
    start: tuple[Launch, ...] = ()
    stop: tuple[str, ...] = ()  # Unless it turns out to have a job.
    kill: tuple[str, ...] = ()  # Whatever it is doing.
    prewarm: tuple[Prewarm, ...] = ()
    logs: tuple[str, ...] = ()  # Runners whose last lines someone is waiting for.
    terms: Terms = NO_TERMS
    errands: Errands = NO_ERRANDS


@dataclass(frozen=True, slots=True)
class Usage:
    """A sample of the whole machine. None is a figure that could not be measured."""

    cpu_percent: float | None = None  # I/O wait counts as occupied.
    iowait_percent: float | None = None
    load: float | None = None
    memory_available_mb: int | None = None
    disk_free_mb: int | None = None
    lent_cpu_percent: float | None = None  # The part of `cpu_percent` that is lent CPU in use.
    lent_load: float | None = None  # The part of `load` that comes of that.


@dataclass(frozen=True, slots=True)
class Elastic:
    """Where a runner's limits stand. A pair counts as one."""

    cpu_state: CpuState = "off"
    cpus: int = 0  # Its quota now.
    memory_outcome: MemoryOutcome | None = None  # Of the last look. None while that is off.
    lent_memory_mb: int = 0
    swap_mb: int = 0
    would_lend_cpus: int = 0  # What `automatic` would do, where the pool only observes.
    would_lend_memory_mb: int = 0


@dataclass(frozen=True, slots=True)
class Observed:
    """One runner, as its agent sees it. One that has ended is cleaned up already."""

    workload: Workload
    phase: Phase
    came_online: bool = False
    took_job: bool = False  # For a reusable runner, whether it has one now.
    exit: Exit | None = None
    peaks: Peaks | None = None
    image_id: str = ""
    log: str | None = None  # Sent when the orders ask for it.
    elastic: Elastic | None = None
    halves: tuple[Limits, Limits] | None = None  # What a pair's runner and sidecar last used.
    scratch_unmeasured: str = ""  # Why, once its folders have gone unmeasured for two minutes.
    has_docker_client: bool | None = None  # Looked for only where it is given a daemon.

    @property
    def lent_cpus(self) -> int:
        quota = self.elastic.cpus if self.elastic and not self.exit else 0
        return max(quota - self.workload.allocation.given.cpus, 0)

    @property
    def lent_memory_mb(self) -> int:
        return self.elastic.lent_memory_mb if self.elastic and not self.exit else 0


@dataclass(frozen=True, slots=True)
class ImageState:
    image: str
    round: int
    state: Literal["waiting", "pulling", "ready", "failed"]
    percent: int = 0
    image_id: str = ""
    error: str = ""


@dataclass(frozen=True, slots=True)
class Report:
    session: str  # New at each start of the agent.
    number: int
    seen: Stamp  # The last orders that it has acted on.
    runners: tuple[Observed, ...] = ()
    machine: Machine | None = None  # Left out once the controller has heard it.
    usage: Usage | None = None
    images: tuple[ImageState, ...] = ()
    protocol: int = PROTOCOL
    asking: bool = False  # It wants orders back: loans and throttles lapse unless they are renewed.
    checkup: Checkup | None = None
    updater: Updater | None = None
