"""How quickly pages answer with 1,000 hosts and a million jobs, and what open ones cost a start.

    python -m tests.bench.pages [--jobs N] [--state-dir DIR] [--only answers|starts]

`answers` times each page over HTTP, on the state that `tests.bench.listings` fills. Requests are
spaced, so that the fleet's totals are worked out again as often as an open page would cause.
`starts` times one job after another from its webhook to its runner, in turns with and without
pages open. Each open page listens to the live stream and draws itself again, as a browser does.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import trio

from actors.model.accounts import Session, User
from tests.bench import listings
from tests.bench.stand import LABELS, open_stand
from tests.zoomies.store.records import save
from tests.zoomies.web.visitor import PASSWORD, stranger
from zoomies.store import open_store

ACCOUNT = {"name": "bench", "password": PASSWORD}
PAGES = """
    / /?window=7d /problems /hosts /hosts?q=99 /hosts/{host} /hosts/{host}/adjust /hosts/new
    /pools /pools/pool-0 /pools/new /pools/pool-0/edit /runners /runners?state=all /runners/{runner}
    /jobs /jobs?page=100 /jobs?pool=pool-0&status=completed /jobs?repository=acme/r0 /jobs/77
    /jobs/stats /jobs/stats?group_by=host&window=30d /routes /scaling /audit /audit?kind=job.start
    /installations /settings /settings?section=updates /settings/access
""".split()  # noqa: SIM905
PREVIEWS = {
    "/pools/new": {"name": "new", "host_selector": "fake=true", "docker_mode": "dind"},
    "/pools/pool-0/edit": {"max_runners": "9"},
    "/hosts/{host}/adjust": {"capacity": "3"},
}
OPEN_PAGES = ("/", "/hosts", "/jobs")
TURNS, JOBS_A_TURN, GAP = 4, 100, 0.047


def p95(times):
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


async def time_pages(url, names, process, rounds):
    worst = 0.0
    async with stranger(url) as visitor:
        await visitor.enter("/sign-in", **ACCOUNT)
        for path, fields in [*((it, None) for it in PAGES), *PREVIEWS.items()]:
            times, used = [], sum(process.cpu_times()[:2])
            address = path.format(**names)
            for _ in range(rounds + 1):
                await trio.sleep(0.1)
                began = time.perf_counter()
                page = await (visitor.preview(address, fields) if fields else visitor.open(address))
                times.append(1000 * (time.perf_counter() - began))
                assert page.status == 200, path
            del times[0]  # The first compiles its templates.
            worst = max(worst, p95(times))
            cpu = 1000 * (sum(process.cpu_times()[:2]) - used) / (rounds + 1)
            figures = f"p50 {statistics.median(times):4.0f}  p95 {p95(times):4.0f}  CPU {cpu:4.0f}"
            print(f"{figures} ms  {path}{' (preview)' * bool(fields)}", flush=True)
    return worst


async def forget_accounts(folder):
    """`listings.controller` waits for the link that is printed while there is no account."""
    async with open_store(folder) as store:
        await save(store, delete=[*await store.documents(Session), *await store.documents(User)])


def answers(folder, jobs, rounds):
    if not (folder / "zoomies.db").exists():
        listings.prepare(folder, jobs)
    trio.run(listings.forget_hosts, folder)
    trio.run(forget_accounts, folder)
    hosts = "fake-hosts", "--count", str(listings.HOSTS), "--capacity", "8"
    with listings.controller(folder) as (url, api, process), listings.running(folder, *hosts):
        api.post("/users", json=ACCOUNT | {"role": "admin"})
        time.sleep(listings.SETTLING)
        names = {
            "host": api.get("/hosts").json()["items"][0]["id"],
            "runner": api.get("/runners?state=all").json()["items"][0]["id"],
        }
        worst = trio.run(time_pages, url, names, process, rounds)
    print(f"the slowest p95 is {worst:.0f} ms, against a target of 100")
    return worst


async def keep_open(visitor, path):
    async with visitor.http.stream("GET", "/live") as stream:
        async for chunk in stream.aiter_text():
            if "data:" in chunk:
                began = time.perf_counter()
                (await visitor.http.get(path, headers={"X-Redraw": "1"})).raise_for_status()
                await trio.sleep(max(1, 10 * (time.perf_counter() - began)))


async def starts():
    waits = {(): [], OPEN_PAGES[:1]: [], OPEN_PAGES: []}
    taken, takings = trio.open_memory_channel(1)
    async with open_stand(listings.HOSTS, 4, 1) as stand, stranger(stand.controller.url) as visitor:
        await stand.controller.call("POST", "/users", ACCOUNT)
        await visitor.enter("/sign-in", **ACCOUNT)
        for path in OPEN_PAGES:
            await visitor.open(path)
        await trio.sleep(listings.SETTLING)
        stand.hosts.on_job = lambda job: taken.send_nowait(time.perf_counter())
        for paths, found in [*waits.items()] * TURNS:
            async with trio.open_nursery() as nursery:
                for path in paths:
                    nursery.start_soon(keep_open, visitor, path)
                for _ in range(JOBS_A_TURN):
                    began, job = time.perf_counter(), stand.github.queue(LABELS)
                    found.append((await takings.receive() - began) * 1000)
                    stand.github.finish(job)
                    await trio.sleep(GAP)
                nursery.cancel_scope.cancel()
    for paths, found in waits.items():
        figures = statistics.median(found), p95(found), statistics.quantiles(found, n=100)[-1]
        print(
            "a start, {} pages open: p50 {:.1f}  p95 {:.1f}  p99 {:.1f} ms".format(
                len(paths), *figures
            )
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--state-dir", type=Path)
    parser.add_argument("--only", choices=("answers", "starts"))
    asked, worst = parser.parse_args(), 0.0
    if asked.only != "starts":
        with tempfile.TemporaryDirectory() as scratch:
            worst = answers(asked.state_dir or Path(scratch), asked.jobs, asked.rounds)
    if asked.only != "answers":
        trio.run(starts)
    return worst > 100


if __name__ == "__main__":
    sys.exit(main())
