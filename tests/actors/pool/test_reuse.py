import pytest

from actors.config import pools
from tests.installed import JIT, problems
from tests.yard import lost


async def reusable(yard, **fields):
    host = await yard.host()
    await yard.pool(**{"ephemeral": False, "max_runners": 1} | fields)
    return host


@pytest.mark.parametrize("silent", [None, "agent", "webhooks"])
async def test_one_runner_takes_job_after_job_and_goes_when_it_has_been_idle(yard, silent):
    host = await reusable(yard)
    host.engine.tells_of_jobs = silent != "agent"
    if silent == "webhooks":
        yard.bed.webhooks = lost
    for _ in range(3):
        job = yard.queue()
        await yard.wait(400)
        assert (job.status, yard.states()) == ("in_progress", ["busy"])
        yard.github.finish(job)
        await yard.wait(31)
        assert (yard.states(), yard.host_of(job)) == (["idle"], "host")
    assert (len(yard.rows), yard.github.calls[JIT], job.runner.group_id) == (1, 0, 2)
    assert "not ephemeral" in problems(yard)["pool.dangerous"]
    await yard.wait(301)
    yard.assert_nothing_left()


async def test_a_changed_pool_lets_the_job_finish_and_then_replaces_its_runner(yard):
    await reusable(yard, min_runners=1, drain_timeout="30s")
    job = yard.queue()
    await yard.started()
    await yard.edit(pools.edit, "ci", {"image": "newer"})
    await yard.restart()
    await yard.wait(1000)
    assert (job.status, yard.states()) == ("in_progress", ["draining"])
    yard.github.finish(job)
    await yard.started()
    assert [(it.state, it.image) for it in yard.live()] == [("idle", "newer")]
    assert not yard.audited("runner.failed")


async def test_a_job_that_forges_its_own_end_is_not_stopped(yard):
    host = await reusable(yard, idle_timeout="1s")
    job = yard.queue()
    await yard.started()
    host.engine.alive[0].say("Job build completed with result: Succeeded")
    await yard.edit(pools.switch, "ci", False)
    await yard.wait(2000)
    assert job.status == "in_progress"


async def test_a_runners_death_is_not_laid_to_an_earlier_job(yard):
    host = await reusable(yard)
    first, second = yard.queue(count=2)
    await yard.started()
    yard.github.finish(first, "failure")
    await yard.wait(1)
    host.engine.lose_power()
    await yard.wait(1)
    assert [yard.jobs[it.id].fault for it in (first, second)] == [None, "runner_lost"]
