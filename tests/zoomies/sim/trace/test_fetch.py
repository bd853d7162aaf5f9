import trio

from actors.runtime import set_clock
from zoomies.sim.github import Limits, StandInGitHub
from zoomies.sim.trace.fetch import fetch


async def test_a_history_is_whole_past_the_cap_on_a_search_and_the_rate_limit(autojump_clock):
    set_clock(1.7e9)
    github, waits, progress = StandInGitHub(limits=Limits(hourly=700)), [], []
    github.queue(["too old"])
    await trio.sleep(5000)
    for _ in range(110):
        jobs = [github.queue(["ci"]) for _ in range(10)]
        await trio.sleep(1)
    github.queue(["ci"], run_id=jobs[0].run.id)
    github.failure_rate = 0.01
    repository = github.installation(target="acme/app")
    found = await fetch(
        repository, 3600, github.send, lambda *it: progress.append(it), waits.append
    )
    assert sorted(it.id for it in found) == sorted(github.jobs)[1:]
    assert progress[-1] == (1100, 1100)
    assert len(waits) == 1
