"""A route: interchangeable labels, cheapest first, and a variable that names the one to use."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from actors.model.pool import PoolSpec
from actors.model.schema import Count, Cpus, Duration, Label, Misfit, Name, Positive, Spec, suggest

MOST_ROUTES = 200
P = TypeVar("P", bound=PoolSpec)


def _key(name: str) -> str:
    if name.startswith("_"):
        raise ValueError("cannot start with _, which marks the variable's own records")
    return name


def _variable(name: str) -> str:
    if name and not re.fullmatch(r"(?!GITHUB_)[A-Z_][A-Z0-9_]*", name, re.I | re.ASCII):
        raise ValueError("must be letters, digits and _, and start with no digit or GITHUB_")
    return name


def _repository(name: str) -> str:
    if name and not re.fullmatch(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", name, re.ASCII):
        raise ValueError("must be a repository as OWNER/REPO")
    return name


VariableName = Annotated[str, Field(max_length=100), AfterValidator(_variable)]


class RouteSpec(Spec):
    name: Annotated[Name, AfterValidator(_key)]
    """A unique name, which is its key in the variable."""
    members: Annotated[tuple[Label, ...], Field(max_length=16)]
    """Interchangeable runs-on labels, cheapest first."""
    installation: str = ""
    """Whose jobs it steers. It may be left out while there is only one."""
    repository: Annotated[str, Field(max_length=140), AfterValidator(_repository)] = ""
    """OWNER/REPO, to keep the variables there. Empty keeps them on the installation's target."""
    variable: VariableName = "RUNNER_POOLS"
    """The Actions variable that holds a JSON object of routes and their labels."""
    mirror: VariableName = ""
    """An Actions variable that holds only this route's label."""
    queue_aware: bool = True
    """Whether it spills off a backed-up member. Without this it moves only off dead ones."""
    rescue: bool = False
    """During a spill to one of our pools, start runners there for the origin's backlog."""
    member_cpus: Annotated[dict[Label, Cpus], Field(max_length=16)] = {}
    """The CPUs of a runner, for each member that no pool here serves. It prices a spill."""
    waited_after: Duration = 180.0
    """A job that has been queued for this long counts as waited."""
    spill_waited: Positive = 25
    """A member with this many waited jobs is backed up."""
    target_waited: Count = 3
    """The most waited jobs that a member may have and still be spilled to."""
    return_after: Duration = 1800.0
    """How long a spill stands before it may return."""
    return_queued: Count = 5
    """The most queued jobs that the origin may have for a return."""
    return_running_percent: Annotated[Count, Field(le=100)] = 70
    """The most that the origin may run for a return, against what it ran at the spill."""
    dead_after: Duration = 600.0
    """A member that runs nothing may be dead once a job has been queued on it for this long."""
    dead_quiet: Duration = 900.0
    """It is dead only if it has also started no job for this long."""
    revive_after: Duration = 1800.0
    """A dead member with no job stuck on it is tried again after this long."""
    unknown_after: Duration = 1200.0
    """Nothing moves once the job ledger was last reconciled longer ago than this."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        labels = [it.lower() for it in self.members]
        if not labels:
            raise Misfit("members", "needs at least one label")
        for place, label in enumerate(labels):
            if label in labels[:place]:
                raise Misfit("members", f"{self.members[place]!r} repeats; list each label once")
        if not self.variable:
            raise Misfit("variable", "cannot be empty; leave it out for RUNNER_POOLS")
        if self.mirror.upper() == self.variable.upper():
            raise Misfit("mirror", f"must be another variable than {self.variable}")
        for label in self.member_cpus:
            if label not in self.members:
                raise Misfit("member_cpus", f"{label!r} is no member{suggest(label, self.members)}")
        for key in ("dead_after", "unknown_after"):
            if not getattr(self, key):
                raise Misfit(key, "must be longer than 0")
        return self


class Route(RouteSpec):
    id: str
    pinned: str = ""
    """The member that an operator holds it on."""


def runs_on(route: RouteSpec) -> str:
    """The expression with which a workflow asks for the route."""
    quoted = route.name.replace("'", "''")
    plain = re.fullmatch(r"[A-Za-z][\w-]*", route.name, re.ASCII)
    key = f".{route.name}" if plain else f"['{quoted}']"
    return f"${{{{ fromJSON(vars.{route.variable}){key} }}}}"


def carriers(pools: Iterable[P], label: str) -> list[P]:
    """The pools that have a label, the one that is most particular to it first."""
    found = (it for it in pools if label.lower() in map(str.lower, it.labels))
    return sorted(found, key=lambda it: (len(it.labels), it.name))


def homes(route: RouteSpec, pools: Sequence[PoolSpec]) -> set[str] | None:
    """The installations that have a pool for every member that has one. None: any would do."""
    found = {route.installation.lower()} if route.installation else None
    for label in route.members:
        owners = {it.installation.lower() for it in carriers(pools, label)}
        if owners and "" not in owners:
            found = owners if found is None else found & owners
    return found


SPLIT = (
    "its pools belong to different installations, or to another than the route's; "
    "a route sees the jobs of only one, so move the pools or make a route for each"
)


def clash(route: RouteSpec, other: RouteSpec) -> Misfit | None:
    """Why two routes cannot keep their variables in the same place."""
    theirs = (other.variable.upper(), other.mirror.upper())
    if route.mirror and route.mirror.upper() in theirs:
        return Misfit("mirror", f"route {other.name} writes {route.mirror}; choose another name")
    if route.variable.upper() == other.mirror.upper():
        return Misfit("variable", f"is the mirror of route {other.name}; choose another name")
    return None


Ending = Literal["drained", "target_backed_up", "target_dead", "origin_dead", "pinned", "edited"]


class Spill(Spec):
    origin: str
    target: str
    since: float
    running: int
    """What the origin ran when it began."""
    wait_before: float = 0.0
    ended_at: float | None = None
    ending: Ending | None = None
    wait_after: float | None = None
    # Of the jobs that it sent to the target, those that have finished.
    jobs: int = 0
    rescued: int = 0
    seconds: float = 0.0
    extra_cpus: float | None = None
    """How much larger the target's runner is, where both sizes are known."""


class RouteState(Spec):
    """Where a route stands. Its actor alone writes it."""

    id: str
    current: str = ""
    dead: dict[str, float] = {}
    """When each dead member died."""
    spill: Spill | None = None
    past: tuple[Spill, ...] = ()
    """The last spills to end, oldest first."""
    dropped: str = ""
    """A label that is no member any more, and that the mirror may still hold."""


class Load(NamedTuple):
    queued: int = 0
    running: int = 0
    waited: int = 0
    oldest_queued_at: float | None = None
    started_at: float | None = None  # When it last started a job.

    def oldest_wait(self, now: float) -> float:
        return 0.0 if self.oldest_queued_at is None else max(now - self.oldest_queued_at, 0.0)


class Run(NamedTuple):
    """A job on a member's runner. It was rescued if it asked for another member."""

    member: str
    asked: str
    queued_at: float
    started_at: float


@dataclass(frozen=True, slots=True)
class RouteStatus:
    state: RouteState
    loads: Mapping[str, Load] = field(default_factory=dict)
    unknown_since: float | None = None  # Set while the loads are not to be trusted.
    rescuing: int = 0  # The waited jobs that the target's pool is asked to start runners for.
    runs: Mapping[int, Run] = field(default_factory=dict)  # The actor's own table, by job.


Verdict = Literal["ok", "differs", "written", "overridden", "failed"]


@dataclass(frozen=True, slots=True)
class Reading:
    """What a variable held when it was last looked at, against what it should hold."""

    variable: str
    repository: str
    routes: tuple[str, ...]
    verdict: Verdict
    at: float
    holds: str | None = None
    should_hold: str | None = None
    error: str = ""
