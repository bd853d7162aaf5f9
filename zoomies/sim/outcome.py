"""What a replay came to, and the figures that are made of it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from actors.model.fleet_file import Fault
from actors.model.snapshot import Snapshot
from actors.sizing.shape import shape_of
from zoomies.sim.arrivals import Visit
from zoomies.sim.checkers import Violation
from zoomies.sim.prospects import Prospects
from zoomies.sim.reasons import Reason


def wait_figures(visits: Iterable[Visit]) -> dict[str, float]:
    """Of the jobs that got a runner. A percentile is the wait of a real job, by nearest rank."""
    waits = sorted(wait for it in visits if (wait := it.wait) is not None) or [0.0]
    ranks = {f"p{it}": waits[math.ceil(len(waits) * it / 100) - 1] for it in (50, 95, 99)}
    figures = {"mean": fmean(waits), **ranks, "max": waits[-1]}
    return {name: round(it, 3) for name, it in figures.items()}


@dataclass(slots=True)
class Outcome:
    config: Snapshot
    visits: list[Visit]
    skipped: int
    faults: list[Fault]
    reasons: list[Reason]
    short_of_room: bool
    runner_starts: int
    github_calls: int
    simulated_s: float
    violations: list[Violation]
    placement_s: float
    routes: list[dict[str, Any]]
    wall_s: float = 0.0

    @property
    def jobs(self) -> dict[str, int]:
        ends = Counter(it.end for it in self.visits)
        return {
            "total": len(self.visits) + self.skipped,
            "ran": ends["done"] + ends["out_of_memory"],
            "skipped": self.skipped,
            "lost": ends["lost"],
            "unserved": ends["unserved"],
        }

    @property
    def pools(self) -> list[dict[str, Any]]:
        served = defaultdict[str, list[Visit]](list)
        for visit in self.visits:
            served[visit.pool_id].append(visit)
        return [
            {"name": it.name, "jobs": len(served[it.id]), "wait_s": wait_figures(served[it.id])}
            for it in self.config.pools.values()
        ]

    @property
    def hosts(self) -> list[dict[str, Any]]:
        """A host's utilisation is the part of its slots' time that jobs took."""
        jobs, busy = Counter[str](), defaultdict[str, float](float)
        for visit in self.visits:
            if visit.started is not None and visit.ended is not None:
                jobs[visit.host_id] += 1
                busy[visit.host_id] += visit.ended - visit.started
        return [
            {
                "name": host.name,
                "slots": (slots := shape_of(host).slots),
                "jobs": jobs[host.id],
                "utilisation": round(busy[host.id] / (slots * self.simulated_s or 1), 4),
            }
            for host in self.config.hosts.values()
        ]

    @property
    def unserved(self) -> list[dict[str, Any]]:
        """By their labels, the most jobs first."""
        prospects = Prospects(self.config)
        counts = Counter(it.labels for it in self.visits if it.started is None)
        groups = []
        for labels, count in counts.most_common():
            pool, hopeless = prospects.pool_for(labels), prospects.is_hopeless(labels)
            if not pool:
                why = "no pool matches those labels"
            elif hopeless:
                why = f"no host can run pool {pool.name} for them (see `zoomies check`)"
            else:
                why = f"pool {pool.name} never had a runner for them"
            groups.append(
                {"labels": list(labels), "jobs": count, "why": why, "could_run": not hopeless}
            )
        return groups

    def summary(self) -> dict[str, Any]:
        """All but `timing` is the same each time that the same replay is run."""
        return {
            "jobs": self.jobs,
            "wait_s": wait_figures(self.visits),
            "runner_starts": self.runner_starts,
            "github_calls": self.github_calls,
            "simulated_s": round(self.simulated_s, 3),
            "out_of_memory": sum(it.end == "out_of_memory" for it in self.visits),
            "pools": self.pools,
            "hosts": self.hosts,
            "routes": self.routes,
            "unserved": self.unserved,
            "reasons": [
                {"reason": it.sentence, "waited_s": round(it.seconds, 1)} for it in self.reasons
            ],
            "faults": [
                it.model_dump(mode="json", by_alias=True, exclude_none=True) for it in self.faults
            ],
            "violations": [asdict(it) for it in self.violations],
            "timing": {"wall_s": round(self.wall_s, 3), "placement_s": round(self.placement_s, 6)},
        }
