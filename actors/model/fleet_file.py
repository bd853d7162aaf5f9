"""A fleet as one file: settings, hosts, pools and routes, and what a simulation does to them."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from actors.model.host import HostSpec, Machine
from actors.model.pool import PoolSpec
from actors.model.route import MOST_ROUTES, SPLIT, RouteSpec, clash, homes
from actors.model.schema import Count, Cpus, Duration, Label, Misfit, Name, Positive, Spec, suggest
from actors.model.settings import SIZE_CLASSES, Settings
from actors.model.size_pin import SizePinSpec

MOST_HOSTS = 10_000
MOST_POOLS = 1000
LONGEST_NAME = 64
STORED = "<stored>"  # In place of an environment variable's value: the one that is stored already.
EDITABLE_WHEN_AUTOMATIC = ("idle_timeout", "memory_burst", "auto")
AUTOMATIC_PREFIXES = {"x64": "zoomies", "arm64": "zoomies-arm64"}
AUTOMATIC_NAMES = [f"{it}-{size}" for it in AUTOMATIC_PREFIXES.values() for size in SIZE_CLASSES]

FaultKind = Literal[
    "host_load", "host_silent", "host_crash", "agent_restart", "partition", "bad_image",
    "github_down", "github_errors", "rate_limit", "webhook_loss", "flaky_wire",
    "controller_crash", "actor_crash", "commit_failure", "slow_store",
]  # fmt: skip
SAMPLES = ("cpu_percent", "load", "memory_available_mb")
ACTORS = ("actor", "host", "pool", "route")
FAULT_FIELDS: dict[FaultKind, tuple[tuple[str, ...], tuple[str, ...]]] = {  # Required, optional.
    "host_load": (("host",), SAMPLES),
    "host_silent": (("host",), ()),
    "host_crash": (("host",), ()),
    "agent_restart": (("host",), ()),
    "partition": ((), ("host", "loses")),
    "bad_image": (("pool",), ()),
    "github_down": ((), ()),
    "github_errors": (("rate",), ()),
    "rate_limit": (("rate",), ()),
    "webhook_loss": (("rate",), ()),
    "flaky_wire": (("wire", "rate", "delay"), ()),
    "controller_crash": ((), ()),
    "actor_crash": ((), ACTORS),
    "commit_failure": (("rate",), ()),
    "slow_store": (("delay",), ()),
}
MAY_BE_INSTANT = ("controller_crash", "actor_crash", "host_crash", "agent_restart")


class HostEntry(HostSpec):
    count: Annotated[Positive, Field(le=MOST_HOSTS)] | None = None
    """Stands for this many hosts, numbered from NAME-1."""
    machine: Machine = Machine()
    """What its agent would report. A controller ignores it."""
    embedded: bool = False
    """Whether it is the controller's own machine. A controller ignores it."""

    @property
    def names(self) -> list[str]:
        if self.count is None:
            return [self.name]
        return [f"{self.name}-{number}" for number in range(1, self.count + 1)]

    @model_validator(mode="after")
    def _numbers_fit(self) -> Self:
        if self.count and len(f"{self.name}-{self.count}") > LONGEST_NAME:
            raise Misfit("name", f"is over {LONGEST_NAME} characters once it is numbered")
        return self


class PoolEntry(PoolSpec):
    @property
    def automatic(self) -> bool:
        """An entry with an `auto` table makes no pool: it tunes one that the controller keeps."""
        return "auto" in self.model_fields_set

    @model_validator(mode="after")
    def _automatic_is_only_tuned(self) -> Self:
        if self.automatic:
            given = self.model_fields_set - {"name", *EDITABLE_WHEN_AUTOMATIC}
            if fixed := sorted(given - {"labels"} if self.labels == (self.name,) else given):
                raise Misfit(
                    fixed[0],
                    "cannot be set with `auto`, which is for a pool that the controller keeps; "
                    "a pool of your own has min_runners and max_runners instead",
                )
        return self


class Fault(Spec):
    kind: FaultKind
    at: Duration
    """When it begins, counted from the first job."""
    lasts: Duration = Field(default=0.0, alias="for")
    """How long it lasts. A crash or a restart may leave it out, and is over at once."""
    host: Name | None = None
    pool: Name | None = None
    route: Name | None = None
    cpu_percent: Annotated[Cpus, Field(le=100)] | None = None
    load: Cpus | None = None
    memory_available_mb: Count | None = None
    rate: Annotated[Cpus, Field(le=1)] | None = None
    """From 0 to 1: the share of messages that is hit, or of GitHub's limits that is left."""
    delay: Duration | None = None
    """How long a commit takes, or the most that a message is late."""
    wire: Literal["link", "webhooks", "github"] | None = None
    loses: Literal["orders", "reports", "both"] | None = None
    """What a partition loses: the controller's frames, the agents', or both."""
    actor: Literal["config", "scheduler", "placement", "installation"] | None = None

    @model_validator(mode="after")
    def _fields_suit_the_kind(self) -> Self:
        required, optional = FAULT_FIELDS[self.kind]
        fields = required + optional
        given = {name for name, value in self if value is not None} - {"kind", "at", "lasts"}
        if stray := sorted(given.difference(fields)):
            takes = ", ".join(("at", "for", *fields))
            raise Misfit(stray[0], f"does not apply to {self.kind}, which takes {takes}")
        if missing := [it for it in required if it not in given]:
            raise Misfit(missing[0], f"is required for {self.kind}")
        if "lasts" not in self.model_fields_set and self.kind not in MAY_BE_INSTANT:
            raise Misfit("for", f"is required for {self.kind}")
        if self.kind == "host_load" and given.isdisjoint(SAMPLES):
            raise Misfit("kind", f"host_load needs at least one of {', '.join(SAMPLES)}")
        if self.kind == "actor_crash" and len(given) != 1:
            raise Misfit("kind", f"actor_crash needs exactly one of {', '.join(ACTORS)}")
        return self


class Vendor(Spec):
    label: Label
    """The label that someone else's runners serve."""
    slots: Count
    """How many jobs they run at once."""
    runner_start: Duration = 5.0
    """From a slot being free for a job until its runner takes it."""
    down_at: Duration = 0.0
    """When they stop taking jobs, counted from the first job."""
    down_for: Duration = 0.0
    """For how long. With 0 they never do."""


class Simulation(Spec):
    runner_start: Duration = 5.0
    """From a host being told to start a runner until the runner is online."""
    github_latency: Duration = 0.0
    """Of every call and webhook."""
    github_limits: bool = False
    """Whether the stand-in GitHub has the real one's rate limits."""
    vendors: Annotated[tuple[Vendor, ...], Field(max_length=1000)] = ()
    faults: Annotated[tuple[Fault, ...], Field(max_length=10_000)] = ()


class FleetFile(Settings):
    hosts: Annotated[tuple[HostEntry, ...], Field(max_length=MOST_HOSTS)] = ()
    pools: Annotated[tuple[PoolEntry, ...], Field(max_length=MOST_POOLS)] = ()
    routes: Annotated[tuple[RouteSpec, ...], Field(max_length=MOST_ROUTES)] = ()
    size_pins: Annotated[tuple[SizePinSpec, ...], Field(max_length=1000)] = ()
    simulation: Simulation = Simulation()

    def each_host(self) -> Iterator[tuple[str, HostEntry]]:
        return ((name, entry) for entry in self.hosts for name in entry.names)

    @model_validator(mode="after")
    def _names_hold(self) -> Self:
        if (total := sum(it.count or 1 for it in self.hosts)) > MOST_HOSTS:
            raise Misfit("hosts", f"{total} hosts are more than the limit of {MOST_HOSTS}")
        known = {
            "host": _unique("hosts", (name for name, _ in self.each_host())),
            "pool": _unique("pools", (it.name for it in self.pools)),
            "route": _unique("routes", (it.name for it in self.routes)),
        }
        _unique("simulation.vendors", (it.label for it in self.simulation.vendors))
        _unique("size_pins", (it.name for it in self.size_pins), fold=False)
        if self.scheduler.auto_pools == "on":
            known["pool"] |= {name: name for name in AUTOMATIC_NAMES}
        for number, fault in enumerate(self.simulation.faults):
            for kind, names in known.items():
                if (name := getattr(fault, kind)) and name.lower() not in names:
                    raise Misfit(
                        f"simulation.faults[{number}].{kind}",
                        f"the file has no {kind} {name!r}{suggest(name, names.values())}",
                    )
        return self

    @model_validator(mode="after")
    def _routes_hold(self) -> Self:
        scopes: dict[str, list[RouteSpec]] = {}
        for route in self.routes:
            if (found := homes(route, self.pools)) == set():
                raise Misfit(f"routes[{route.name}].members", SPLIT)
            others = scopes.setdefault(route.repository.lower() or min(found or [""]), [])
            for misfit in filter(None, (clash(route, it) for it in others)):
                raise Misfit(f"routes[{route.name}].{misfit.field}", str(misfit))
            others.append(route)
        return self


def _unique(table: str, names: Iterable[str], fold: bool = True) -> dict[str, str]:
    seen: dict[str, str] = {}
    for name in names:
        key = name.lower() if fold else name
        if key in seen:
            raise Misfit(table, f"{name!r} is there twice; rename or remove one")
        seen[key] = name
    return seen
