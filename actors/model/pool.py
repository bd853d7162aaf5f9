"""A pool: a named group of interchangeable runners."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from actors.model.platform import Platform, as_label, named_by
from actors.model.schedule import Schedule, TimeZone
from actors.model.schema import (
    Count,
    Duration,
    Environment,
    FolderSize,
    Label,
    Labels,
    Misfit,
    Name,
    Positive,
    RunnerCpus,
    RunnerMemory,
    Spec,
    Whole,
)
from actors.model.settings import IMAGE_NAME, Backend, DockerWait, Settings, SizeClass

DockerMode = Literal["none", "dind", "host-socket"]
PullPolicy = Literal["if-not-present", "always", "pinned-only"]
BurstMode = Literal["off", "observe", "automatic"]
Timing = Literal[
    "provision_timeout", "drain_timeout", "max_runner_lifetime", "scale_up_delay", "docker_wait"
]
Share = Annotated[int, Field(ge=10, le=90)]


class Resources(Spec):
    cpus: RunnerCpus = 0
    """CPUs for each runner. 0 leaves them to the host."""
    memory_mb: RunnerMemory = 0
    """Memory for each runner. 0 leaves it to the host."""
    min_cpus: RunnerCpus = 0
    """The least CPU that a runner takes. 0 follows the fleet."""
    min_memory_mb: RunnerMemory = 0
    """The least memory that a runner takes. 0 follows the fleet."""
    disk_gb: Count = 0
    """Free disk that a host must have for each runner."""
    pids_limit: Count = 0
    """The most processes in a runner. 0 sets no limit."""
    daemon_share_percent: Share = 50
    """The Docker sidecar's part of the CPU and the memory that the host chose."""
    daemon_cpu_share_percent: Share | None = None
    """Overrides daemon_share_percent for CPU."""
    daemon_memory_share_percent: Share | None = None
    """Overrides daemon_share_percent for memory."""

    @model_validator(mode="after")
    def _minimum_within_size(self) -> Self:
        for figure in ("cpus", "memory_mb"):
            size, least = getattr(self, figure), getattr(self, f"min_{figure}")
            if 0 < size < least:
                raise Misfit(f"min_{figure}", f"{least:g} is above the size of {size:g}")
        return self


class Folder(Spec):
    enabled: bool = False
    """Keep the folder in memory."""
    auto: bool = False
    """Leave it on disk where a runner has too little memory for it to be useful."""
    size_mb: FolderSize = 0
    """Its ceiling. 0 fits it to the runner's memory."""


class Tmpfs(Spec):
    work: Folder = Folder()
    tmp: Folder = Folder()
    daemon: Folder = Folder()


def _cache_source(source: str) -> str:
    if ".." in source or ":" in source or "," in source or not source.isprintable():
        raise ValueError("must be a volume prefix or an absolute path, with no '..', ':' or ','")
    if "/" in source and not source.startswith("/"):
        raise ValueError("a path must be absolute")
    return source


class Cache(Spec):
    enabled: bool = False
    """Mount a folder that outlives runners at /opt/zoomies-cache."""
    scope: Literal["repository", "pool"] = "repository"
    """Who shares one cache on a host."""
    size_limit: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Bytes past which the oldest entries are evicted. 0 sets no limit."""
    source: Annotated[str, Field(max_length=1024), AfterValidator(_cache_source)] = ""
    """A volume prefix, or an absolute path on the host."""
    repository: Annotated[str, Field(pattern=r"^([A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+)?$")] = ""
    """OWNER/REPO, for repository scope on an organisation."""

    @model_validator(mode="after")
    def _limit_needs_path(self) -> Self:
        if self.size_limit and not self.source.startswith("/"):
            raise Misfit("size_limit", "needs a source that is an absolute path, not a volume")
        return self


class CpuBurst(Spec):
    mode: BurstMode | None = None
    """Whether a busy runner is lent idle CPU. Unset observes where lending is allowed."""
    max_cpus: RunnerCpus = 0
    """The most CPU that one runner may reach. 0 is all that the host can allocate."""


class MemoryBurst(Spec):
    mode: BurstMode | None = None
    """Whether a runner near its limit is lent memory. Unset observes where that is allowed."""
    max_memory_mb: RunnerMemory = 0
    """The most memory that one runner may reach. 0 is half as much again as it was given."""
    spill_mb: Count = 0
    """Swap for a runner that is nearly full and can be lent no more."""


class Auto(Spec):
    warm: Count = 0
    """Runners that an automatic pool keeps ready."""
    cap: Count = 0
    """A ceiling on an automatic pool's maximum. 0 sets none."""
    paused: bool = False
    """Stop an automatic pool from starting runners."""


def _runner_version(typed: str) -> str:
    if not (found := re.fullmatch(r"(?:[vV]?([0-9]{1,5}(?:\.[0-9]{1,5}){2}))?", typed.strip())):
        raise ValueError("must be a release of GitHub's runner, such as 2.336.0")
    return found[1] or ""


class PoolSpec(Spec):
    name: Name
    """A unique name."""
    labels: Annotated[tuple[Label, ...], Field(max_length=97)] = ()
    """What a job's runs-on may ask for. Left empty, the name."""
    installation: str = ""
    """The installation that it serves. It may be left out while there is only one."""
    enabled: bool = True
    """A disabled pool drains and starts nothing."""
    backend: Backend = "docker"
    """What its runners run in."""
    image: Annotated[str, Field(max_length=512, pattern=f"^({IMAGE_NAME})?$")] = ""
    """The runner image. Empty follows the fleet."""
    runner_version: Annotated[str, AfterValidator(_runner_version)] = ""
    """The release of GitHub's runner for the process backend. Empty follows GitHub."""
    pull_policy: PullPolicy = "if-not-present"
    """When a host pulls the image."""
    host_selector: Labels = {}
    """Labels that a host must have. `os` and `arch` match what the agent reports."""
    min_runners: Count = 0
    """Runners kept even with no job."""
    warm_schedule: Schedule = {}
    """Weekly windows that raise min_runners, such as "mon-fri 08:00-18:00" = 4."""
    time_zone: TimeZone = "UTC"
    """The time zone of warm_schedule, such as Europe/London."""
    max_runners: Positive = 4
    """The most runners at once."""
    idle_timeout: Duration = 300.0
    """How long a surplus runner waits for a job."""
    priority: Whole = 0
    """Higher priorities get room first."""
    repository_scale_up_limit: Count = 0
    """The most runners started for one repository. 0 sets no limit."""
    docker_mode: DockerMode = "none"
    """Whether jobs get Docker: a private daemon, or the host's."""
    run_as_root: bool = False
    """Run jobs as root in their container."""
    no_default_labels: bool = False
    """Leave out self-hosted, the operating system and the architecture."""
    runner_group: Annotated[str, Field(max_length=64, pattern=r"^[^\x00-\x1f\x7f]*$")] | None = None
    """The organisation's runner group. Unset is `zoomies`, and `Default` is GitHub's own."""
    ephemeral: bool = True
    """Give each job a new runner. Off, a runner takes job after job and keeps what they leave."""
    scale_set: bool = False
    """Take jobs and runners' configs from a runner scale set, which needs no webhook."""
    rerun_lost_jobs: bool | None = None
    """Overrides github.rerun_lost_jobs."""
    size_from_profile: bool = False
    """Give each runner the standard size of its host."""
    env: Environment = {}
    """Environment variables for its runners."""
    resources: Resources = Resources()
    tmpfs: Tmpfs = Tmpfs()
    cache: Cache = Cache()
    cpu_burst: CpuBurst = CpuBurst()
    memory_burst: MemoryBurst = MemoryBurst()
    provision_timeout: Duration | None = None
    """Overrides scheduler.provision_timeout."""
    drain_timeout: Duration | None = None
    """Overrides scheduler.drain_timeout."""
    max_runner_lifetime: Duration | None = None
    """Overrides scheduler.max_runner_lifetime."""
    scale_up_delay: Duration | None = None
    """Overrides scheduler.scale_up_delay."""
    docker_wait: DockerWait | None = None
    """Overrides runners.docker_wait."""
    auto: Auto = Auto()

    @model_validator(mode="before")
    @classmethod
    def _name_is_the_default_label(cls, data: object) -> object:
        if isinstance(data, dict) and data.get("labels", ()) in ((), []) and "name" in data:
            return data | {"labels": [data["name"]]}
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        size = self.resources
        if self.min_runners > self.max_runners:
            raise Misfit("min_runners", f"is above max_runners ({self.max_runners})")
        if self.size_from_profile and (size.cpus or size.memory_mb):
            raise Misfit("size_from_profile", "cannot be set with resources.cpus or .memory_mb")
        if self.pull_policy == "pinned-only" and "@sha256:" not in self.image:
            raise Misfit("pull_policy", "pinned-only needs an image named by its @sha256: digest")
        if self.runner_version and self.backend != "process":
            raise Misfit("runner_version", "needs the process backend; an image has its own runner")
        if self.docker_mode == "dind" and self.backend == "podman":
            raise Misfit("docker_mode", "dind needs the docker backend")
        if self.tmpfs.daemon.enabled and self.docker_mode != "dind":
            raise Misfit("tmpfs.daemon", "needs docker_mode dind")
        if size.cpus and self.cpu_burst.mode in ("observe", "automatic"):
            raise Misfit(
                "cpu_burst.mode", "cannot be on with resources.cpus, which is a fixed size"
            )
        return self

    @model_validator(mode="after")
    def _demand_holds_together(self) -> Self:
        if self.most_warm > self.max_runners:
            raise Misfit("warm_schedule", f"asks for more than max_runners ({self.max_runners})")
        if self.scale_set and not self.ephemeral:
            raise Misfit("ephemeral", "cannot be off with scale_set, whose runners take one job")
        for field in ("repository_scale_up_limit", "scale_up_delay") if self.scale_set else ():
            if getattr(self, field):
                raise Misfit(field, "cannot be set with scale_set, whose demand is only a count")
        return self

    @model_validator(mode="after")
    def _processes_have_no_container(self) -> Self:
        needs_a_container = {
            "docker_mode": self.docker_mode != "none",
            "tmpfs": self.tmpfs.work.enabled or self.tmpfs.tmp.enabled,
            "cache": self.cache.enabled,
            "run_as_root": self.run_as_root,
            "cpu_burst.mode": self.cpu_burst.mode in ("observe", "automatic"),
            "memory_burst.mode": self.memory_burst.mode in ("observe", "automatic"),
        }
        for field, asked in needs_a_container.items():
            if asked and self.backend == "process":
                raise Misfit(field, "needs a container, and the process backend has none")
        return self

    @model_validator(mode="after")
    def _folders_leave_memory(self) -> Self:
        for folders in ((self.tmpfs.work, self.tmpfs.tmp), (self.tmpfs.daemon,)):
            typed = sum(folder.size_mb for folder in folders if folder.enabled)
            if 0 < self.resources.memory_mb <= typed:
                raise Misfit(
                    "tmpfs",
                    f"folders of {typed} MB would take all of the {self.resources.memory_mb} MB "
                    "that they are charged to; shrink them or raise resources.memory_mb",
                )
        return self

    @property
    def platform(self) -> Platform:
        """A pool labelled for a system or an architecture runs only there."""
        return named_by(label.lower() for label in self.labels)

    @property
    def set_labels(self) -> frozenset[str]:
        """A scale set has one list for all its runners, so it names only what they all share."""
        labels = {it.lower() for it in (self.name, *self.labels)}
        if not self.no_default_labels:
            os, arch = (as_label(self.host_selector.get(it, "")) for it in ("os", "arch"))
            labels |= {"self-hosted", os if self.backend == "process" else "linux", arch}
        return frozenset(labels - {""})

    @property
    def most_warm(self) -> int:
        return max([self.min_runners, *self.warm_schedule.values()])

    def reruns(self, settings: Settings) -> bool:
        own = self.rerun_lost_jobs
        return settings.github.rerun_lost_jobs if own is None else own

    def timing(self, name: Timing, settings: Settings) -> float:
        fleet = settings.runners if name == "docker_wait" else settings.scheduler
        own: float | None = getattr(self, name)
        return getattr(fleet, name) if own is None else own

    def runner_image(self, settings: Settings) -> str:
        return "" if self.backend == "process" else self.image or settings.github.runner_image


class Pool(PoolSpec):
    id: str
    version: int = 1
    """Rises with each edit."""
    size_class: SizeClass | None = None
    """Set on a pool that the controller keeps for that class."""
    deleting: Literal["drain", "force", "done"] | None = None
    """A deleted pool stays until its last runner is cleaned up."""

    @property
    def active(self) -> bool:
        return self.enabled and not self.deleting
