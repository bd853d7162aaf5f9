"""Faults drawn from a seed. They fall where jobs are, and in clusters, since bugs hide in pairs."""

from collections.abc import Sequence
from random import Random
from typing import Any, get_args

from actors.model.fleet_file import Fault, FaultKind
from actors.model.snapshot import Snapshot
from zoomies.sim.testbed import Testbed
from zoomies.sim.trace import TraceJob

JOBS_A_CLUSTER = 100
# Around the controller's own limits: unhealthy after 90 s, and gone after five minutes.
LENGTHS = (0.05, 1, 8, 40, 100, 280, 330, 700)
MANY_SIDED: tuple[FaultKind, ...] = ("actor_crash", "flaky_wire")
KINDS: tuple[FaultKind, ...] = get_args(FaultKind) + 3 * MANY_SIDED
SINGLETONS = ("config", "scheduler", "placement", "installation")


def draw_quirks(bed: Testbed, seed: int) -> None:
    """What real runners and the real GitHub do at times, with no fault to blame."""
    random = Random(f"quirks {seed}")
    bed.github.stays_busy = random.choice((0.0, 600.0))
    for host in bed.hosts.values():
        host.engine.tells_of_jobs = random.random() < 0.8
    bed.github.sets.offers = random.random() < 0.5


def draw_faults(
    snapshot: Snapshot, jobs: Sequence[TraceJob], runner_start: float, seed: int
) -> list[Fault]:
    random, faults = Random(f"chaos {seed}"), list[Fault]()
    hosts = [it.name for it in snapshot.hosts.values()]
    pools = [it.name for it in snapshot.pools.values()]
    if not (jobs and hosts and pools):
        return faults
    for _ in range(random.randint(3, 6) + len(jobs) // JOBS_A_CLUSTER):
        job = random.choice(jobs)
        moment = job.arrives + random.choice((0, runner_start, runner_start + job.duration))
        host, pool = random.choice(hosts), random.choice(pools)
        for _ in range(random.randint(1, 5)):
            kind = random.choice(KINDS)
            lasts = random.choice(LENGTHS) * random.uniform(0.9, 1.1)
            spread = random.choice((0, 0.2, 3, 60))
            at = moment + random.uniform(-spread, spread)
            if kind == "actor_crash":
                lasts = 0.0
            elif random.random() < 0.7:
                at -= lasts * random.choice((1, random.random()))
            times = {"at": f"{max(at, 0):.3f}s", "for": f"{lasts:.3f}s"}
            fields = _fields(kind, host, pool, random)
            if kind == "actor_crash" and snapshot.routes and random.random() < 0.3:
                fields = {"route": random.choice(list(snapshot.routes.values())).name}
            faults.append(Fault.model_validate({"kind": kind} | times | fields))
    return sorted(faults, key=lambda it: it.at)


def _fields(kind: FaultKind, host: str, pool: str, random: Random) -> dict[str, Any]:
    pick = random.choice
    match kind:
        case "host_load":
            figure, value = pick([("cpu_percent", 99), ("load", 1000), ("memory_available_mb", 64)])
            return {"host": host, figure: value}
        case "host_silent" | "host_crash" | "agent_restart":
            return {"host": host}
        case "partition":
            return {"host": pick((host, None)), "loses": pick(("orders", "reports", "both"))}
        case "bad_image":
            return {"pool": pool}
        case "actor_crash":
            return pick([{"actor": it} for it in SINGLETONS] + [{"host": host}, {"pool": pool}] * 2)
        case "webhook_loss" | "github_errors" | "commit_failure":
            return {"rate": pick((0.1, 0.5, 1))}
        case "rate_limit":
            return {"rate": pick((0.005, 0.02, 0.1))}
        case "slow_store":
            return {"delay": pick(("10ms", "500ms", "5s"))}
        case "flaky_wire":
            wire = pick(("link", "link", "webhooks", "github"))
            delay = pick(("1s", "20s") if wire == "github" else ("1s", "20s", "2m"))
            return {"wire": wire, "rate": pick((0.3, 1)), "delay": delay}
        case "github_down" | "controller_crash":
            return {}
