"""Replays an overload and an incident against a route: python -m tests.bench.routes"""

from itertools import accumulate
from random import Random

from actors.model.fleet_file import FleetFile
from actors.model.schema import validate
from zoomies.sim.replay import Options, replay
from zoomies.sim.trace import Trace, TraceJob

ROUTED = ("route:linux",)


def fleet(first, second, ours=("linux-4", "linux-16"), limits=False, faults=(), **route):
    """The two members have so many slots. One that is not `ours` is a vendor's."""
    tables = {"hosts": [], "pools": [], "simulation": {"github_limits": limits, "vendors": []}}
    tables["simulation"]["faults"] = list(faults)
    for cpus, slots in ((4, first), (16, second)):
        label = f"linux-{cpus}"
        if label not in ours:
            tables["simulation"]["vendors"].append({"label": label, "slots": slots})
            continue
        machine, size = {"cpus": 12 * cpus, "memory_mb": 65536}, {"size": label}
        host = {"name": label, "count": -(-slots // 10), "capacity": 10, "machine": machine}
        tables["hosts"].append(host | {"labels": size})
        pool = {"name": label, "max_runners": slots, "host_selector": size}
        tables["pools"].append(pool | {"resources": {"cpus": cpus, "memory_mb": 4096}})
    sizes = {"linux-4": 4, "linux-16": 16}
    linux = {"name": "linux", "members": list(sizes), "member_cpus": sizes, "mirror": "LINUX"}
    return validate(FleetFile, tables | {"routes": [linux | route]})


def trace(jobs):
    """Each job is when it arrives and how long it runs, and has a run to itself."""
    rows = (
        TraceJob(id, id, "acme/app", "CI", "build", ROUTED, at, seconds)
        for id, (at, seconds) in enumerate(jobs, 1)
    )
    return Trace(list(rows), 0, 0.0)


def overload(slots, hours, seed=0):
    """Random arrivals at 1.3 times what the slots can serve, of jobs of 1 to 19 minutes."""
    random, rate = Random(seed), 1.3 * slots / 600
    times = accumulate(
        (random.expovariate(rate) for _ in range(int(hours * 3600 * rate))), initial=0
    )
    return trace((at, random.uniform(60, 1140)) for at in times)


def incident(running=535, queued=428):
    return trace([(0.0, 2700.0)] * (running + queued))


def run(file, jobs, **options):
    events = []
    outcome = replay(file, jobs, Options(on_event=events.append, **options))
    assert not outcome.violations, outcome.violations
    return outcome, [it for it in events if it["kind"] in ("route.spill", "route.return")]


def first_backed_up(outcome, jobs=25):
    """When so many jobs had first been queued for three minutes, by GitHub's own record."""
    late = [it for it in outcome.visits if it.wait > 180]
    moments = (it.job.arrives + 180 for it in late)
    return next(
        at for at in moments if sum(it.job.arrives + 180 <= at < it.started for it in late) >= jobs
    )


def main():
    for ours, seed in ((("linux-4", "linux-16"), 0), *(((), it) for it in range(5))):
        outcome, moves = run(fleet(200, 400, ours), overload(200, 4, seed))
        late = abs(moves[0]["t"] - first_backed_up(outcome))
        print(
            f"overload, {len(ours)} pools, {seed=}: spill {late:.3f} s "
            f"from its cause, longest wait {outcome.summary()['wait_s']['max']:.0f} s, "
            f"{len(moves)} moves, {outcome.wall_s:.1f} s to replay"
        )
    for ours in (("linux-4", "linux-16"), ("linux-16",)):
        for rescue, limits in ((False, False), (True, False), (True, True)):
            outcome, moves = run(fleet(535, 500, ours, limits, rescue=rescue), incident())
            print(
                f"incident, {len(ours)} pools, {rescue=}, {limits=}: "
                f"longest wait {outcome.summary()['wait_s']['max']:.0f} s, "
                f"moves at {[it['t'] for it in moves]}, {outcome.runner_starts} runners, "
                f"{outcome.wall_s:.1f} s to replay"
            )


if __name__ == "__main__":
    main()
