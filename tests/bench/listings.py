"""How quickly the API answers with 1,000 hosts and a million jobs stored.

    python -m tests.bench.listings [--jobs N] [--state-dir DIR]

It fills a state folder with a month of jobs, a week of runners and samples, and three audit
entries a job, then times each reading over HTTP against a controller in a process of its own. The
hosts are pretend ones, on the real link. A folder that is already filled is used again.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

import httpx
import psutil
import trio

from actors.model.event import Event
from actors.model.host import Host
from actors.model.runner import Allocation, Limits, Peaks
from tests.zoomies.store.records import closed, completed, save
from zoomies.store import open_store, tables

HOSTS, POOLS, REPOSITORIES, NAMES = 1000, 20, 200, 300
DAY = 86400
BATCHES = 4
SETTLING = 20  # Every new host first pulls the pools' images.
SIZES = [Allocation(it, 20 * it, runner=Limits(it, 20 * it)) for it in (100, 200, 400, 800)]
ZOOMIES = [sys.executable, "-c", "from zoomies.cli.main import main; main()"]
READINGS = """
    /status /problems /hosts /pools /pools/pool-0 /installations /settings /routes /auto-pools
    /runners /runners?state=all /runners?state=all&pool=pool-0 /runners?state=all&pool=pool-19
    /runners?state=removed&pool=pool-0 /runners?state=failed
    /jobs /jobs?limit=500 /jobs?offset=5000 /jobs?status=completed /jobs?status=queued
    /jobs?pool=pool-0 /jobs?pool=pool-19 /jobs?pool=pool-0&status=queued
    /jobs?pool=pool-19&status=completed /jobs?repository=acme/r0
    /jobs?repository=acme/r0&pool=pool-19 /jobs/77 /jobs/77/explanation
    /jobs/stats /jobs/stats?group_by=size /jobs/stats?group_by=repository&since=168h
    /jobs/stats?group_by=name /jobs/stats?group_by=host /jobs/stats?group_by=host&since=24h
    /jobs/stats?group_by=host&since=700h
    /audit /audit?kind=job.start /audit?subject=77 /audit?kind=job.start&subject=77
    /history /history?since=168h /scaling-events /metrics
""".split()  # noqa: SIM905


def records(count, pools, hosts, installation):
    """A few pools and repositories have most of the jobs, and the last pool has none."""
    random, now = Random(0), time.time()
    for id in range(count):
        ended = now - 29.9 * DAY * (1 - id / count)
        pool, host = pools[int(random.random() ** 3 * (POOLS - 1))], random.choice(hosts)
        shared = {"pool_id": pool, "host_id": host, "installation_id": installation}
        job = completed(id, ended, queued_at=ended - 200, started_at=ended - 190, **shared)
        yield replace(
            job,
            repository=f"acme/r{int(random.random() ** 3 * REPOSITORIES)}",
            name=f"job-{random.randrange(NAMES)}",
            conclusion="failure" if random.random() < 0.1 else "success",
            runner_name=f"z-run_{id}",
            allocation=random.choice(SIZES),
            peaks=Peaks(150, 1800),
        )
        if ended > now - 6.9 * DAY:
            yield closed(f"run_{id}", created_at=ended - 200, changed_at=ended, **shared)
        yield Event(ended, "runner.create", f"z-run_{id}", {})
        yield from (Event(ended, kind, str(id), {}) for kind in ("job.start", "job.complete"))


async def fill(folder, *facts):
    async with open_store(folder) as store:
        every, now = records(*facts), int(time.time())
        while some := list(islice(every, 20_000)):
            await save(store, *some)
        await store.sum_jobs(now)
        blank = dict.fromkeys(tables.samples.c.keys(), 1)
        week = [blank | {"at": at} for at in range(now - 7 * DAY + 3600, now - 3600, 15)]
        await store._writer.run(lambda it: it.execute(tables.samples.insert(), week).close())


async def forget_hosts(folder):
    async with open_store(folder) as store:
        await save(store, delete=await store.documents(Host))


@contextmanager
def running(folder, *words):
    environment = os.environ | {"ZOOMIES_STATE_DIR": str(folder)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*ZOOMIES, *words], env=environment, **pipes) as process:
        try:
            assert process.stdout.readline(), words  # Each says one line once it is ready.
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


@contextmanager
def controller(folder):
    with running(folder, "controller", "--no-agent", "--listen", "127.0.0.1:0") as process:
        url, token = ((folder / it).read_text().strip() for it in ("controller-url", "admin-token"))
        options = {"headers": {"authorization": f"Bearer {token}"}, "timeout": 60}
        with httpx.Client(base_url=f"{url}/api/v1", trust_env=False, **options) as api:
            yield url, api, process


def prepare(folder, jobs):
    with controller(folder) as (url, api, _):
        api.patch("/settings", json={"github.poll_fallback": False})
        # Its calls to GitHub go to the controller itself, and are refused there.
        keys = {"token": "t", "webhook_secret": "s", "api_url": f"{url}/api"}
        installation = api.post("/installations", json={"target": "acme"} | keys).json()["id"]
        selector = {"host_selector": {"fake": "true"}}
        pools = [
            api.post("/pools", json={"name": f"pool-{n}"} | selector).json()["id"]
            for n in range(POOLS)
        ]
    trio.run(fill, folder, jobs, pools, [f"host_{n:010}" for n in range(HOSTS)], installation)


def measure(folder, rounds):
    trio.run(forget_hosts, folder)
    worst = 0.0
    hosts = "fake-hosts", "--count", str(HOSTS // BATCHES), "--capacity", "8"
    with controller(folder) as (url, api, process), ExitStack() as batches:
        for _ in range(BATCHES):
            batches.enter_context(running(folder, *hosts))
        time.sleep(SETTLING)
        assert api.get("/status").json()["hosts"]["healthy"] == HOSTS
        for path in READINGS:
            times, used = [], sum(process.cpu_times()[:2])
            for _ in range(rounds):
                began = time.perf_counter()
                api.get(url + path if path == "/metrics" else path).raise_for_status()
                times.append(1000 * (time.perf_counter() - began))
            p95 = sorted(times)[-(-95 * rounds // 100) - 1]
            worst = max(worst, p95)
            cpu = 1000 * (sum(process.cpu_times()[:2]) - used) / rounds
            print(f"p50 {statistics.median(times):4.0f}  p95 {p95:4.0f}  CPU {cpu:4.0f} ms  {path}")
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--state-dir", type=Path)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.state_dir or Path(scratch)
        if not (folder / "zoomies.db").exists():
            prepare(folder, asked.jobs)
        worst = measure(folder, asked.rounds)
    print(f"the slowest p95 is {worst:.0f} ms, against a target of 100")
    return worst > 100


if __name__ == "__main__":
    sys.exit(main())
