"""Bursts and polling under GitHub's limits, in simulated time: `python -m tests.bench.github`."""

import sys
from random import Random

from actors.runtime import now
from tests.installed import as_app
from tests.yard import lost, run_in_yard
from zoomies.sim.github import Limits

BURST, REPOSITORIES, HOT = 1000, 1000, 50


async def on_github_com(yard, latency):
    yard.github.limits, yard.github.latency = Limits(), latency
    await as_app(yard, api_url="https://api.github.com")


async def burst(yard, scale_set, latency):
    await on_github_com(yard, latency)
    for number in range(20):
        await yard.host(f"host-{number}", cpus=128, capacity=BURST // 20)
    await yard.pool(max_runners=BURST, scale_set=scale_set)
    await yard.wait(20)
    jobs = yard.queue(count=BURST)
    while any(it.status == "queued" for it in jobs):
        await yard.wait(5)
    return max(it.started_at - it.created_at for it in jobs), yard.github.refusals.total()


async def polling(yard, latency):
    """The quota that a quiet hour takes, and the longest that a hot and a cold job went unseen."""
    github, random = yard.github, Random(1)
    for number in range(REPOSITORIES):
        github.repository(f"r{number}").pushed_at -= 86400 + number
    yard.bed.webhooks = lost
    await on_github_com(yard, latency)
    await yard.wait(3601)
    before = github.spent
    await yard.wait(3600)
    spent, worst = github.spent - before, []
    for least, most in (0, HOT), (HOT, REPOSITORIES):
        delays = []
        for number in random.sample(range(least, most), 12):
            await yard.wait(random.uniform(0, 30))
            repository = github.repository(f"r{number}")
            pushed_at, job = repository.pushed_at, yard.queue(repository=repository.name)
            repository.pushed_at = pushed_at  # As for a scheduled run, which no push announces.
            while job.id not in yard.jobs:
                await yard.wait(0.25)
            delays.append(now() - job.created_at)
            github.cancel(job)
        worst.append(max(delays))
    return spent, *worst, github.refusals.total()


def main():
    met = []
    for latency in (0.0, 0.2):
        for scale_set in (False, True):
            wait, refused = run_in_yard(lambda yard: burst(yard, scale_set, latency))  # noqa: B023
            met += wait <= (15 if scale_set else 345), not refused
            by = "scale set" if scale_set else "REST"
            print(f"latency {latency} s, burst by {by}: last waits {wait:.1f} s, {refused} refused")
        spent, hot, cold, refused = run_in_yard(lambda yard: polling(yard, latency))  # noqa: B023
        met += spent < 0.2 * Limits().hourly, hot <= 30, cold <= 900, not refused
        print(
            f"latency {latency} s, polling: {spent / Limits().hourly:.1%} of the quota, found "
            f"within {hot:.1f} s (active) and {cold:.0f} s (any), {refused} refused"
        )
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
