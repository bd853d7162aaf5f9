"""How fast the simulator runs, and how it grows.

    python -m tests.bench.simulator [TRACE [CASE ...]]

With no trace it replays a day of random jobs. It prints CPU time, which other work on the machine
disturbs less than it does the wall clock.
"""

import resource
import sys
import time
from dataclasses import replace
from random import Random

from actors.model.fleet_file import FleetFile
from zoomies.sim.replay import Options, replay
from zoomies.sim.trace import Trace, TraceJob, read_trace

DAY = 86400


def fleet(hosts):
    machine = {"cpus": 32, "memory_mb": 131072}
    return FleetFile(
        hosts=[{"name": "host", "count": hosts, "capacity": 8, "machine": machine}],
        pools=[{"name": "ci", "max_runners": 8 * hosts}],
    )


def repeated(jobs, times, period):
    """One copy after another, `period` apart. Every job asks for the one pool."""
    copies = [
        replace(job, labels=(), run_id=job.run_id * times + n, arrives=job.arrives + n * period)
        for n in range(times)
        for job in jobs
    ]
    copies.sort(key=lambda it: it.arrives)
    return Trace([replace(it, id=id) for id, it in enumerate(copies, 1)], 0, 0.0)


def measure(title, hosts, trace):
    began = time.process_time()
    outcome = replay(fleet(hosts), trace, Options())
    cpu = time.process_time() - began
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    assert not outcome.violations, outcome.violations
    print(
        f"{title}: {len(trace.jobs):,} jobs, {outcome.simulated_s / DAY:.1f} days, {hosts} hosts: "
        f"{cpu:.1f} s of CPU, {outcome.wall_s:.1f} s in all, "
        f"{outcome.simulated_s / cpu:,.0f} times real time, {peak_mb} MB at most so far",
        flush=True,
    )


def random_day():
    random = Random(0)
    times = sorted(random.uniform(0, DAY) for _ in range(400))
    return [
        TraceJob(id, id, "acme/app", "CI", "build", (), at, random.uniform(60, 1800))
        for id, at in enumerate(times, 1)
    ]


def main(path=None, *cases):
    jobs = read_trace(path).jobs if path else random_day()
    day, week = ([it for it in jobs if it.arrives < days * DAY] for days in (1, 7))
    every = {
        "whole": lambda: (4, repeated(jobs, 1, 0)),
        "wide": lambda: (100, repeated(day, 1, 0)),
        "wide-busy": lambda: (100, repeated(day, 25, 60)),
        "week": lambda: (4, repeated(week, 1, 0)),
        "ten-weeks": lambda: (4, repeated(week, 10, 7 * DAY)),
        "ten-wholes": lambda: (4, repeated(jobs, 10, jobs[-1].arrives + 3600)),
    }
    for case in cases or (every if path else ("whole", "wide")):
        measure(case, *every[case]())


if __name__ == "__main__":
    main(*sys.argv[1:])
