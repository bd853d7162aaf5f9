"""Jobs all at once over 50 connections, with GitHub taking 100 ms, until all have started.

The targets are for 1,000 jobs on 100 hosts. `--times 10` then runs ten times as many of both.
"""

import math
import time

import trio

from tests.bench.stand import LABELS, main, open_stand


async def burst(jobs, hosts):
    async with open_stand(hosts, capacity=max(16, math.ceil(jobs / hosts))) as stand:
        github, controller, running = stand.github, stand.controller, []
        github.latency, stand.hosts.on_job = 0.1, running.append
        github.calls.clear()
        began, cpu, peak = time.perf_counter(), controller.cpu, 0
        for _ in range(jobs):
            github.queue(LABELS)
        with trio.fail_after(600):
            while len(running) < jobs:
                await trio.sleep(0.02)
                peak = max(peak, controller.memory_mb)
            seconds, cpu = time.perf_counter() - began, controller.cpu - cpu
            await stand.settle()  # A pretend runner's log does not say that it took a job.
            for job in running:
                github.finish(job)
            while stand.couriers.unanswered or await controller.count("/runners", state="draining"):
                await trio.sleep(0.2)
                peak = max(peak, controller.memory_mb)
        return seconds, cpu, peak, github.calls.total() / jobs, stand.hosts.starts / jobs


async def measure(jobs, hosts, times):
    seconds, cpu, peak, calls, runners = await burst(jobs, hosts)
    judged = (jobs, hosts) == (1000, 100)
    rows = [
        ("all started", seconds, "s", 4 if judged else None),
        ("CPU until then", cpu, "s", 3.5 if judged else None),
        ("peak memory", peak, "MB", 125 if judged else None),
        ("GitHub calls a job", calls, "", 1.05),
        ("runners a job", runners, "", 1.01),
    ]
    if times > 1:
        _, more_cpu, *_ = await burst(jobs * times, hosts * times)
        rows.append((f"CPU for {times} times as many", more_cpu / cpu, "x", 1.2 * times))
    return rows


if __name__ == "__main__":
    main(measure, __doc__, jobs=1000, hosts=100, times=1)
