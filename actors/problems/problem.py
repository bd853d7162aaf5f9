"""A problem: a code, what it is about, its evidence, and the words that follow from those."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from string import Formatter
from typing import Any, Literal, TypedDict

from actors.model.host import Host
from actors.model.installation import Installation
from actors.model.pool import Pool
from actors.model.route import Route
from actors.model.schema import one_line
from actors.model.units import format_cpus, format_duration, format_memory, hundredths
from actors.problems.codes import CODES
from actors.problems.codes import Severity as Severity

NAMED = 3

TargetKind = Literal["host", "pool", "installation", "route", "setting", "actor"]
KINDS: dict[type, TargetKind] = {
    Host: "host",
    Pool: "pool",
    Installation: "installation",
    Route: "route",
}


@dataclass(frozen=True, slots=True)
class Target:
    """Where the fix is made."""

    kind: TargetKind
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class Problem:
    code: str
    severity: Severity
    subject: str  # The target's name.
    message: str  # The title, the detail and the fix, as one line.
    title: str
    detail: str
    fix: str
    target: Target
    evidence: Mapping[str, Any]  # Plain JSON values. Durations are seconds, and CPUs are cores.


class Few(TypedDict):
    names: list[str]
    count: int


def few(names: Iterable[str]) -> Few:
    """The first few and a count, which keeps evidence short in a fleet of any size."""
    every = list(names)
    return {"names": every[:NAMED], "count": len(every)}


def listed(some: Few) -> str:
    names, rest = [one_line(it, 100) for it in some["names"]], some["count"] - len(some["names"])
    *first, last = [*names, f"{rest} more"] if rest else names
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"


def span(seconds: float) -> str:
    return format_duration(max(round(seconds), 0))


class _Wording(Formatter):
    """Gives templates their units: `{limit_mb:memory}`, `{hosts:names}`, `{n:job|jobs}`."""

    def format_field(self, value: Any, format_spec: str) -> str:
        match format_spec.split("|"):
            case [one, many]:
                return counted(value, one, many)
            case ["cpus"]:
                return format_cpus(hundredths(value))
            case ["memory"]:
                return format_memory(value)
            case ["duration"]:
                return span(value)
            case ["names"]:
                return listed(value)
            case ["sentence"]:
                return one_line(value[:1].upper() + value[1:], 1000)
            case _:
                return one_line(str(value), 1000)


def problem(
    code: str,
    about: Host | Pool | Installation | Route | Target,
    severity: Severity | None = None,
    /,
    **evidence: object,
) -> Problem:
    if not isinstance(about, Target):
        about = Target(KINDS[type(about)], about.id, about.name)
    usual, *templates = CODES[code]
    title, detail, fix = (_Wording().format(it, name=about.name, **evidence) for it in templates)
    message = f"{title}. {detail} {fix}"
    return Problem(
        code, severity or usual, about.name, message, title, detail, fix, about, evidence
    )
