"""A long stream of short jobs, 200 at a time. The controller's memory is read at each tenth."""

import sys

import trio

from tests.bench.stand import LABELS, main, open_stand

AT_ONCE = 200
FLAT_FROM = 100_000  # A tenth of fewer jobs does not fill the controller's bounded caches.


async def measure(jobs):
    memory = []
    taken, takings = trio.open_memory_channel(AT_ONCE)
    async with open_stand(hosts=25, capacity=16) as stand:
        github, controller = stand.github, stand.controller
        github.keep_finished, stand.hosts.on_job = 60, taken.send_nowait
        for _ in range(min(AT_ONCE, jobs)):
            github.queue(LABELS)
        for done in range(1, jobs + 1):
            with trio.fail_after(120):
                github.finish(await takings.receive())
                while stand.couriers.unanswered > AT_ONCE:
                    await trio.sleep(0.005)
            if done + AT_ONCE <= jobs:
                github.queue(LABELS)
            if done * 10 >= jobs * (len(memory) + 1):
                memory.append(controller.memory_mb)
                print(f"{done} jobs: {memory[-1]:.1f} MB", file=sys.stderr)
        await stand.settle()
        assert await controller.count("/jobs", status="completed") == jobs
        growth = (max(memory) / memory[0] - 1) * 100
        return [
            ("memory after the first tenth", memory[0], "MB", None),
            ("memory at the end", memory[-1], "MB", None),
            ("most growth after the first tenth", growth, "%", 5 if jobs >= FLAT_FROM else None),
            ("CPU a job", controller.cpu / jobs * 1000, "ms", None),
        ]


if __name__ == "__main__":
    main(measure, __doc__, jobs=FLAT_FROM)
