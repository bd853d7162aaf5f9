"""The fewest hosts of each kind that meet a p95 wait, found by replaying the trace.

Every kind doubles until the wait is met. Then each in turn, the last in the file first, is
halved down to the fewest with which it still is. So no kind can spare a host, though another mix
might have fewer in all.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from actors.model.errors import Invalid, Refused
from actors.model.fleet_file import MOST_HOSTS, FleetFile
from actors.model.units import format_duration
from zoomies.sim.outcome import wait_figures
from zoomies.sim.replay import Options, replay
from zoomies.sim.trace import Trace

Counts = tuple[int, ...]
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True, slots=True)
class Trial:
    hosts: dict[str, int]
    wait_s: dict[str, float]
    unserved: int
    meets: bool


@dataclass(slots=True)
class Plan:
    target: float
    trials: list[Trial] = field(default_factory=list)  # In the order tried.
    best: Trial | None = None
    obstacle: str = ""  # Why there is no best.
    left_out: list[dict[str, Any]] = field(default_factory=list)  # Jobs that no kind can run.

    @property
    def table(self) -> list[Trial]:
        return sorted(self.trials, key=lambda it: (sum(it.hosts.values()), *it.hosts.values()))

    def summary(self) -> dict[str, Any]:
        return {
            "p95_wait_s": self.target,
            "met": self.best is not None,
            "hosts": self.best and self.best.hosts,
            "wait_s": self.best and self.best.wait_s,
            "trials": [asdict(it) for it in self.table],
            "left_out": self.left_out,
        }


def find_plan(
    file: FleetFile,
    trace: Trace,
    target: float,
    seed: int = 0,
    on_progress: Progress = lambda doing, done, total: None,
) -> Plan:
    if not file.hosts:
        raise Invalid("the fleet file has no [[hosts]]; add one of each kind that you could have")
    if not trace.jobs:
        raise Invalid("the trace has no job that used a runner, so there is nothing to plan for")
    search = _Search(file, trace, Plan(target), seed, on_progress)
    counts = tuple(it.count or 1 for it in file.hosts)
    while not search.trial(counts).meets:
        if search.plan.obstacle:
            return search.plan
        counts = tuple(2 * it for it in counts)
        if sum(counts) > MOST_HOSTS:
            search.plan.obstacle = f"the wait needs more than the limit of {MOST_HOSTS} hosts"
            return search.plan
    for kind in reversed(range(len(counts))):
        counts = search.fewest(counts, kind)
    search.plan.best = search.trial(counts)
    return search.plan


class _Search:
    def __init__(
        self, file: FleetFile, trace: Trace, plan: Plan, seed: int, show: Progress
    ) -> None:
        self.plan = plan
        self._file, self._trace, self._seed, self._show = file, trace, seed, show
        self._trials: dict[Counts, Trial] = {}

    def fewest(self, counts: Counts, kind: int) -> Counts:
        def having(count: int) -> Counts:
            return *counts[:kind], count, *counts[kind + 1 :]

        enough = counts[kind]
        failed = (
            tried[kind]
            for tried, trial in self._trials.items()
            if not trial.meets and tried == having(tried[kind])
        )
        too_few = max(failed, default=-1 if any(having(0)) else 0)
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            if self.trial(having(middle)).meets:
                enough = middle
            else:
                too_few = middle
        return having(enough)

    def trial(self, counts: Counts) -> Trial:
        if counts in self._trials:
            return self._trials[counts]
        plan = self.plan
        hosts = {it.name: count for it, count in zip(self._file.hosts, counts, strict=True)}
        words = ", ".join(f"{count} of {name}" for name, count in hosts.items())
        options = Options(self._seed, on_progress=partial(self._show, f"Trying {words}"))
        outcome = replay(_with(self._file, counts), self._trace, options)
        if outcome.violations:
            raise Refused(
                "plan.violation",
                f"with {words}, an invariant broke ({outcome.violations[0].message}); "
                "put those counts in the file and run `zoomies simulate` to see it again",
            )
        if not self._trials:  # The first has a host of every kind.
            plan.left_out = [it for it in outcome.unserved if not it["could_run"]]
        waits, jobs = wait_figures(outcome.visits), outcome.jobs
        unserved = jobs["unserved"] - sum(it["jobs"] for it in plan.left_out)
        served = jobs["ran"] + jobs["lost"]
        meets = served > 0 and unserved <= 0 and waits["p95"] <= plan.target
        faulty = {it.host for it in outcome.faults if it.host}
        has_spares = min(counts) > len(faulty)  # A host that is down is not a full one.
        if not meets and not outcome.short_of_room and has_spares:
            cause = next((f"; mostly, {it.sentence}" for it in outcome.reasons), "")
            plan.obstacle = (
                f"no number of hosts meets {format_duration(plan.target)}: with {words}, the p95 "
                f"wait is {format_duration(waits['p95'])} and no job waits for a host{cause}"
                if served
                else "the hosts and pools of the fleet file can run no job of the trace"
            )
        plan.trials.append(Trial(hosts, waits, jobs["unserved"], meets))
        return self._trials.setdefault(counts, plan.trials[-1])


def _with(file: FleetFile, counts: Counts) -> FleetFile:
    """A fault on a host that is not there does nothing."""
    hosts, renamed = [], {}
    for entry, count in zip(file.hosts, counts, strict=True):
        if count:
            hosts.append(entry.model_copy(update={"count": count}))
            if entry.count is None:
                renamed[entry.name.lower()] = hosts[-1].names[0]
    faults = (
        it.model_copy(update={"host": renamed.get(it.host.lower(), it.host)}) if it.host else it
        for it in file.simulation.faults
    )
    simulation = file.simulation.model_copy(update={"faults": tuple(faults)})
    return file.model_copy(update={"hosts": tuple(hosts), "simulation": simulation})
