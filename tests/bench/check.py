"""Times `zoomies check` on 1,000 hosts and 100 pools, start-up included. The limit is 2 s.

python -m tests.bench.check
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import tomli_w

LIMIT = 2.0
RUNS = 5
ZOOMIES = Path(sys.executable).with_name("zoomies")


def ten_kinds():
    hosts = [
        {"name": f"h{n}", "count": 100, "machine": {"cpus": 4 * n, "memory_mb": 16384 * n}}
        for n in range(1, 11)
    ]
    pools = [
        {"name": f"p{n}", "resources": {"cpus": 1 + n % 4, "memory_mb": 2048 << n % 3}}
        for n in range(100)
    ]
    return {"hosts": hosts, "pools": pools}


def all_different():
    """No two hosts or pools alike, with every way of sizing and half of the hosts auto-adjusted."""
    random = Random(1)
    hosts = [
        {
            "name": f"h{n}",
            "labels": {"zone": f"z{n % 7}"},
            "machine": {"cpus": random.randint(4, 96), "memory_mb": 8192 + 251 * n},
        }
        | ({"capacity": random.randint(1, 24)} if n % 2 else {})
        | ({"runner_profile": {"standard": {"cpus": 1 + n % 9 / 4}}} if n % 3 == 0 else {})
        for n in range(1000)
    ]
    pools = []
    for n in range(100):
        least = {"min_cpus": 0.5 + n / 100, "min_memory_mb": 512 + 8 * n}
        fixed = {"cpus": 2 + n / 20, "memory_mb": 2048 + 64 * n}
        pool = {"name": f"p{n}", "max_runners": 100, "resources": least if n % 2 else fixed}
        pool |= {"size_from_profile": n % 4 == 1, "docker_mode": "none" if n % 5 else "dind"}
        pool |= {} if n % 7 else {"host_selector": {"zone": f"z{n % 5}"}}
        pool |= {} if n % 9 else {"tmpfs": {"work": {"enabled": True, "auto": True}}}
        pools.append(pool)
    return {"hosts": hosts, "pools": pools}


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(path, *flags):
    walls, cpus = [], []
    for _ in range(RUNS):
        started, used = time.perf_counter(), cpu_seconds()
        done = subprocess.run([ZOOMIES, "check", path, *flags], capture_output=True, check=True)
        walls.append(time.perf_counter() - started)
        cpus.append(cpu_seconds() - used)
    if flags:
        assert [len(it["hosts"]) for it in json.loads(done.stdout)["pools"]] == [1000] * 100
    return statistics.median(walls), statistics.median(cpus)


def main():
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for make in (ten_kinds, all_different):
            path = Path(folder, f"{make.__name__}.toml")
            path.write_text(tomli_w.dumps(make()))
            for flags in ((), ("--json",)):
                wall, cpu = timed(path, *flags)
                slowest = max(slowest, wall)
                print(f"{make.__name__:14} {' '.join(flags):7} {wall:.2f} s wall, {cpu:.2f} s CPU")
    sys.exit(slowest >= LIMIT)


if __name__ == "__main__":
    main()
