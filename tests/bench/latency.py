"""One job at a time: from its webhook being made to its runner starting on a host."""

import statistics
import time

import trio

from tests.bench.stand import LABELS, main, open_stand


async def measure(jobs):
    waits = []
    taken, takings = trio.open_memory_channel(1)
    async with open_stand(hosts=4, capacity=4, connections=1) as stand:
        stand.hosts.on_job = lambda job: taken.send_nowait(time.perf_counter())
        for _ in range(jobs):
            began = time.perf_counter()
            job = stand.github.queue(LABELS)
            with trio.fail_after(30):
                waits.append((await takings.receive() - began) * 1000)
            stand.github.finish(job)
            await stand.settle()
    return [
        ("p50", statistics.median(waits), "ms", 7),
        ("p99", statistics.quantiles(waits, n=100, method="inclusive")[-1], "ms", 20),
    ]


if __name__ == "__main__":
    main(measure, __doc__, jobs=200)
