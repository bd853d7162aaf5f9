"""`zoomies hosts list`, against a Python that only makes an httpx client."""

import statistics
import sys
import time

import trio

from tests.bench.stand import main, open_stand
from tests.programs import ZOOMIES, environment

BARE = [sys.executable, "-c", "import httpx; httpx.Client()"]


async def measure(hosts, runs):
    async def timed(command):
        began = time.perf_counter()
        await trio.run_process(command, env=variables, capture_stdout=True)
        return (time.perf_counter() - began) * 1000

    async with open_stand(hosts, capacity=4) as stand:
        variables, listing = environment(stand.controller.folder), [*ZOOMIES, "hosts", "list"]
        pairs = [(await timed(listing), await timed(BARE)) for _ in range(runs)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    return [
        ("zoomies hosts list", ours, "ms", None),
        ("a bare httpx client", bare, "ms", None),
        ("ratio", ours / bare, "x", 2),
    ]


if __name__ == "__main__":
    main(measure, __doc__, hosts=10, runs=11)
