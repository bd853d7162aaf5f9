import math

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from actors.installation.windows import Window
from actors.model.installation import is_hosted
from tests.installed import JIT, as_app
from tests.yard import lost
from zoomies.sim.github import Limits


@given(st.integers(1, 5), st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=60))
def test_a_window_opens_exactly_when_fewer_than_its_limit_could_count(most, steps):
    window, moment, flying, answered = Window(most, 10), 1, 0, []
    for pause, answer in steps:
        moment += pause
        counting = flying + sum(it + 10 > moment for it in answered)
        assert (window.opens_at() <= moment) == (counting < most)
        assert (window.opens_at() == math.inf) == (flying == most)
        if answer and flying:
            window.leave(moment)
            flying, answered = flying - 1, [*answered, moment]
        elif counting < most:
            window.enter()
            flying += 1


def test_only_githubs_own_servers_count_as_hosted():
    hosted = ["https://api.github.com", "https://API.acme.ghe.com/"]
    others = ["https://git.example.test/api/v3", "https://api.github.com.test", "http://notghe.com"]
    assert list(filter(is_hosted, hosted + others)) == hosted


async def burst(yard, api_url):
    yard.github.limits, yard.github.latency = Limits(), 0.2
    await as_app(yard, api_url=api_url)
    await yard.host(capacity=200, cpus=400, memory_mb=2**20)
    await yard.pool(max_runners=200)
    await yard.wait(5)
    return yard.queue(count=200, run_id=1)


async def test_a_burst_on_github_com_is_paced_and_holds_up_no_other_endpoint(yard):
    jobs = await burst(yard, "https://api.github.com")
    await yard.wait(30)
    with trio.fail_after(5):
        await yard.fleet.probe(yard.installation.id)
    assert yard.github.calls[JIT] == 180
    await yard.wait(37)
    assert ({it.status for it in jobs}, yard.github.refusals) == ({"in_progress"}, {})


@pytest.mark.parametrize("limited", [False, True])
async def test_another_server_is_not_paced_but_is_obeyed(yard, limited):
    jobs = await burst(yard, "https://git.example.test/api/v3")
    yard.github.limits = Limits() if limited else None
    await yard.wait(7)
    assert sum(it.status == "in_progress" for it in jobs) == (180 if limited else 200)
    refused = yard.github.refusals.total()
    await yard.wait(61)
    assert ({it.status for it in jobs}, yard.github.refusals.total()) == ({"in_progress"}, refused)


async def test_polling_finds_a_lost_job_in_any_of_a_thousand_repositories(yard):
    yard.github.limits, yard.bed.webhooks = Limits(), lost
    for number in range(1000):
        yard.github.repository(f"r{number}").pushed_at -= number + 1
    await as_app(yard, api_url="https://api.github.com")
    await yard.wait(31)
    hot, cold = yard.queue(repository="r49"), yard.queue(repository="r999")
    cold.run.repo.pushed_at -= 5000  # As for a scheduled run, which no push announces.
    await yard.wait(30)
    assert (hot.id in yard.jobs, cold.id in yard.jobs) == (True, False)
    await yard.wait(870)
    assert (cold.id in yard.jobs, yard.github.refusals) == (True, {})
