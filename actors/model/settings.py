"""The fleet's settings. Later wins: the default, the database, the environment."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from actors.model.installation import ApiUrl
from actors.model.schema import (
    Count,
    Cpus,
    Duration,
    Environment,
    Labels,
    Misfit,
    Positive,
    RunnerCpus,
    RunnerMemory,
    Spec,
)

Backend = Literal["docker", "podman", "process"]
HostOrder = Literal["headroom", "largest_standard", "best_fit"]
Switch = Literal["off", "shadow", "on"]
SizeClass = Literal["small", "medium", "large"]
SIZE_CLASSES: tuple[SizeClass, ...] = ("small", "medium", "large")


def _above_zero(value: float) -> float:
    if value <= 0:
        raise ValueError("must be more than zero")
    return value


def _within_an_hour(seconds: float) -> float:
    if seconds > 3600:
        raise ValueError("must be at most 1h")
    return seconds


def _free_path(path: str) -> str:
    if re.match(r"/(api/v1|github/connect\w*|healthz|readyz|metrics|mcp|install\S*)(/|$)", path):
        raise ValueError("is one of the controller's own paths; use one such as /webhooks/github")
    return path


def _address(address: str) -> str:
    if not (parts := ADDRESS.fullmatch(address)) or int(parts[3]) > 65535:
        raise ValueError(f"cannot listen on {address!r}: write it like 127.0.0.1:8080 or [::]:8080")
    return address


ADDRESS = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):(\d{1,5})", re.ASCII)
IMAGE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.:/@+-]*"
Image = Annotated[str, Field(max_length=512, pattern=f"^{IMAGE_NAME}$")]
WebhookPath = Annotated[str, Field(pattern=r"^(/[A-Za-z0-9_.-]+)+$"), AfterValidator(_free_path)]
Interval = Annotated[Duration, AfterValidator(_above_zero)]
DockerWait = Annotated[Duration, AfterValidator(_within_an_hour)]
SomeCpus = Annotated[RunnerCpus, AfterValidator(_above_zero)]
SomeMemory = Annotated[RunnerMemory, AfterValidator(_above_zero)]


class SchedulerSettings(Spec):
    interval: Interval = 10.0
    """How long a lower priority's job waits before its pool gets one runner out of turn."""
    scale_up_delay: Duration = 0.0
    """How long a job is queued before it counts as demand."""
    provision_timeout: Duration = 1200.0
    """How long a runner may take to come online. 0 never gives up."""
    drain_timeout: Duration = 900.0
    """How long a runner with no job may take to go. 0 leaves it unbounded."""
    max_runner_lifetime: Duration = 21600.0
    """The age at which a runner with no job is replaced. 0 sets no limit."""
    max_creates_per_tick: Positive = 500
    """The most runners that one pass places."""
    registration_concurrency: Annotated[Positive, Field(le=100)] = 64
    """The most calls to GitHub in flight for one installation."""
    default_runner_limits: bool = True
    """Whether a runner sized by a share gets that share as a real limit."""
    host_throttling: bool = True
    """Whether a host under sustained pressure is throttled."""
    host_auto_adjust: bool = True
    """Whether hosts are kept at their recommended capacity and reserves."""
    host_order: HostOrder = "headroom"
    """Which host wins among those of equal score."""
    history_sizing: Switch = "shadow"
    """Whether runners are placed and sized by what the waiting jobs used before."""
    auto_pools: Switch = "off"
    """Whether the controller keeps a pool for each architecture and size class."""
    auto_pools_installation: str = ""
    """The installation of the automatic pools, when there are several."""
    auto_pools_docker_mode: Literal["none", "dind"] = "none"
    """Whether the automatic pools' runners get a Docker daemon."""
    auto_pools_host_grace: Duration = 600.0
    """How long a silent host still counts toward an automatic pool's maximum."""
    size_routing: Switch = "off"
    """Whether a job that asks for `zoomies` is sent to the size class that it needs."""
    size_fallback_wait: Duration = 120.0
    """How long a routed job waits for room in its class before trying the others."""
    size_class_hold: Duration = 600.0
    """How long a host must measure as another class before it moves."""
    size_small_max_cpus: Cpus = 4
    """The most allocatable CPUs of a small host."""
    size_small_max_memory_mb: SomeMemory = 16384
    """The most allocatable memory of a small host."""
    size_medium_max_cpus: Cpus = 12
    """The most allocatable CPUs of a medium host."""
    size_medium_max_memory_mb: SomeMemory = 49152
    """The most allocatable memory of a medium host."""

    @model_validator(mode="after")
    def _classes_ascend(self) -> Self:
        for figure in ("cpus", "memory_mb"):
            small, medium = f"size_small_max_{figure}", f"size_medium_max_{figure}"
            if getattr(self, small) > getattr(self, medium):
                raise Misfit(small, f"must not be above {medium}")
        return self


class RunnerSettings(Spec):
    default_cpus: SomeCpus = 2
    """The CPUs of a standard runner on a host that sets no standard."""
    default_memory_mb: SomeMemory = 4096
    """The memory of a standard runner on a host that sets no standard."""
    minimum_cpus: RunnerCpus = 0
    """The least CPU that a runner takes when no host has room for its size. 0 never reduces."""
    minimum_memory_mb: RunnerMemory = 0
    """The least memory that a runner takes when no host has room for its size."""
    docker_wait: DockerWait = 180.0
    """How long a runner waits for its Docker daemon. 0 is the image's own two minutes."""
    env: Environment = {}
    """Environment variables for every runner."""
    small_cpus: SomeCpus = 1
    """The CPUs of a small automatic pool's runner."""
    small_memory_mb: SomeMemory = 2048
    """The memory of a small automatic pool's runner."""
    medium_cpus: SomeCpus = 2
    """The CPUs of a medium automatic pool's runner."""
    medium_memory_mb: SomeMemory = 4096
    """The memory of a medium automatic pool's runner."""
    large_cpus: SomeCpus = 4
    """The CPUs of a large automatic pool's runner."""
    large_memory_mb: SomeMemory = 8192
    """The memory of a large automatic pool's runner."""


class AgentSettings(Spec):
    embedded: bool = True
    """Whether the controller runs an agent for its own machine."""
    name: str = ""
    """The host's name. Empty takes the machine's."""
    capacity: Count = 0
    """The most runners on this machine. 0 starts from half its CPUs."""
    backend: Backend = "docker"
    """`process` offers plain processes. Either of the others offers the engine that is found."""
    docker_host: str = ""
    """The engine's socket. Empty looks for one, rootless first."""
    work_dir: str = ""
    """Where runners' folders go. Empty is `work` in the state folder."""
    labels: Labels = {}
    """Labels for pools' host selectors."""
    heartbeat_interval: Annotated[Interval, Field(le=45)] = 30.0
    """How often the agent reports when nothing changes."""
    prewarm_timeout: Interval = 300.0
    """How long one image may take to prewarm."""
    prewarm_jitter: Duration = 30.0
    """The longest random wait before a scheduled prewarm, which spreads a fleet's pulls."""
    bootstrap_cpu_grace: Duration = 120.0
    """How long a new runner keeps its full CPU on a throttled host."""
    dind_image: Image = "docker:27-dind"
    """The image of the Docker sidecar."""
    dind_mtu: Annotated[Count, Field(le=65535)] = 0
    """The MTU of every network in the sidecar. 0 follows this machine's engine."""
    registry_mirror: str = ""
    """A registry mirror for the sidecar. Empty follows this machine's engine."""
    ca_file: str = ""
    """A PEM bundle of every CA that runners are to trust, for a GitHub behind a private one."""
    registry_auth_file: str = ""
    """A Docker `config.json` whose logins are used for pulls, and given to jobs with dind."""
    standby_urls: str = ""
    """Other controllers of the same fleet, with commas between. The agent follows the leader."""


class GitHubSettings(Spec):
    api_base_url: Annotated[ApiUrl, Field(min_length=1)] = "https://api.github.com"
    """The REST API of an installation that names none."""
    webhook_path: WebhookPath = "/webhooks/github"
    """Where webhooks arrive."""
    poll_fallback: bool = True
    """Whether to look for jobs whose webhooks were lost."""
    poll_interval: Interval = 30.0
    """How often to look."""
    rerun_lost_jobs: bool = False
    """Whether a job whose runner or host the fleet lost is run again, once."""
    runner_image: Image = "ghcr.io/actions/actions-runner:latest"
    """The image of a pool that names none."""


class ServerSettings(Spec):
    bind: Annotated[str, AfterValidator(_address)] = "127.0.0.1:8080"
    """The address that the controller listens on, from its next start."""
    external_url: Annotated[str, Field(pattern=r"^(https?://[A-Za-z0-9_.:/\[\]~-]+)?$")] = ""
    """The address that new hosts are given. Empty takes the one that the caller came by."""


class RetentionSettings(Spec):
    jobs: Interval = 720 * 3600.0
    """How long a completed job is kept."""
    runners: Interval = 168 * 3600.0
    """How long a removed runner is kept."""
    samples: Interval = 168 * 3600.0
    """How long the samples of the fleet's load, and its scaling events, are kept."""


class MetricsSettings(Spec):
    public: bool = False
    """Whether /metrics answers with no token. It names the pools and the hosts."""


class ImageSettings(Spec):
    refresh_interval: Duration = 3600.0
    """How often hosts recheck their pools' images. 0 never does."""


class UpdateSettings(Spec):
    mode: Literal["off", "manual", "auto"] = "off"
    """Whether agents are brought to the controller's release: on request, or one at a time."""


class Settings(Spec):
    scheduler: SchedulerSettings = SchedulerSettings()
    runners: RunnerSettings = RunnerSettings()
    agent: AgentSettings = AgentSettings()
    github: GitHubSettings = GitHubSettings()
    server: ServerSettings = ServerSettings()
    retention: RetentionSettings = RetentionSettings()
    metrics: MetricsSettings = MetricsSettings()
    images: ImageSettings = ImageSettings()
    updates: UpdateSettings = UpdateSettings()


class Setting(Spec):
    """One setting that an operator stored."""

    id: str
    value: object
