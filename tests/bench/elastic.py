"""Times a job that can use every core, on half a machine and with elastic CPU, on real Docker.

The target is 1.6 times sooner. It needs root. Each run waits until the machine is quiet.

python -m tests.bench.elastic
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import trio

from tests.e2e.real_host import open_real_host
from tests.engines import start_engine

TARGET = 1.6
RUNS = 3
QUIET_PERCENT = 25
MB_A_CORE = 1000
WORKER = f"dd if=/dev/zero bs=1M count={MB_A_CORE} 2>/dev/null | sha256sum &"
SCRIPT = f"for _ in $(seq {os.cpu_count()}); do {WORKER} done; wait"


async def quiet(host):
    """Waits for three samples in a row that show next to no other work."""
    calm = 0
    while calm < 3:
        await trio.sleep(2)
        percent = host.site.usage.cpu_percent
        calm = calm + 1 if percent is not None and percent < QUIET_PERCENT else 0


async def timed(host, mode):
    """The job's seconds, and those until its quota first rose."""
    await quiet(host)
    job, container = await host.start(SCRIPT, mode)
    began, lent_after = time.monotonic(), []

    async def watch():
        (runner,) = await host.daemon.runners_are("busy")
        made = round(runner["allocated_cpus"] * 100_000)
        while host.engine.inspect(container)["HostConfig"]["CpuQuota"] <= made:
            await trio.sleep(0.05)
        lent_after.append(time.monotonic() - began)

    async with trio.open_nursery() as nursery:
        if mode == "automatic":
            nursery.start_soon(watch)
        await host.script_ended(container)
        took = time.monotonic() - began
        nursery.cancel_scope.cancel()
    shown = await host.finish(job, container)
    lent = f", lent after {lent_after[0]:.2f} s" if lent_after else ""
    print(f"{mode}: {took:.1f} s on a share of {shown['granted_cpus']} CPU{lent}", flush=True)
    return took


async def main(engine, folder):
    settings = {"scheduler.host_throttling": False}  # A throttle would outlast the wait for quiet.
    async with open_real_host(engine, folder, capacity=2, settings=settings) as host:
        times = {"off": [], "automatic": []}
        for mode in times:
            await host.pool(mode, cpu_burst={"mode": mode})
        for _ in range(RUNS):
            for mode, runs in times.items():
                runs.append(await timed(host, mode))
    return statistics.median(times["off"]) / statistics.median(times["automatic"])


if __name__ == "__main__":
    with start_engine("docker") as docker, tempfile.TemporaryDirectory() as scratch:
        ratio = trio.run(main, docker, Path(scratch))
    print(f"{ratio:.2f} times sooner with elastic CPU (median of {RUNS}; target {TARGET})")
    sys.exit(ratio < TARGET)
