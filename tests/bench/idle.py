"""Hosts join, from the start of `fake-hosts` until all are healthy, and then nothing happens."""

import trio

from tests.bench.stand import main, open_stand


async def measure(hosts, seconds):
    async with open_stand(hosts, capacity=4) as stand:
        cpu = stand.controller.cpu
        await trio.sleep(seconds)
        return [
            ("all joined", stand.join_seconds, "s", 5),
            ("CPU at rest", (stand.controller.cpu - cpu) / seconds * 100, "%", 10),
            ("memory", stand.controller.memory_mb, "MB", 200),
        ]


if __name__ == "__main__":
    main(measure, __doc__, hosts=1000, seconds=30)  # Every host's poll turns over in that time.
