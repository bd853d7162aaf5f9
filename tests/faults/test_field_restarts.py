"""Whatever is killed, and whenever: jobs go on, every stored job is served, and nothing is left."""

import pytest

from actors.model.job import JobNews
from actors.runtime import Unanswered

MOMENTS = [0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 2, 5.5, 10.05, 10.15, 10.3]


def kill(yard, victim, host, pool):
    names = {"pool": pool.id, "host": host.id, "installation": yard.installation.id}
    address = (
        host.agent if victim == "agent" else yard.fleet.world.addresses[names.get(victim, victim)]
    )
    address.crash(RuntimeError("killed"))


@pytest.mark.parametrize(
    "victim",
    ["controller", "agent", "pool", "host", "installation", "placement", "scheduler", "config"],
)
@pytest.mark.parametrize("moment", MOMENTS)
async def test_a_kill_while_runners_come_and_go_loses_no_job_and_leaves_nothing(
    yard, victim, moment
):
    yard.crashes_expected = True
    host, pool = await yard.host(capacity=3), await yard.pool(max_runners=3, idle_timeout="1s")
    yard.bed.store.delay, yard.github.latency, host.link = 0.1, 0.2, lambda: (0.1,)
    jobs, most = yard.queue(count=7), 0

    def work(job):
        nonlocal most
        most = max(most, len(yard.running()))
        if job.status == "in_progress":
            yard.bed.agenda.after(4.5, lambda: yard.github.finish(job))

    yard.github.watchers.append(work)
    await yard.wait(moment)
    if victim == "controller":
        await yard.restart(down=1)
    else:
        kill(yard, victim, host, pool)
    await yard.wait(400)
    assert [it.conclusion for it in jobs] == ["success"] * 7
    assert most <= 3
    assert [str(it.error) for it in yard.bed.crashes] == ["killed"] * (victim != "controller")
    yard.assert_nothing_left()


@pytest.mark.parametrize("moment", [0.05, 0.15, 0.35, 2, 6])
async def test_a_forced_removal_works_in_any_state(yard, moment):
    await yard.host()
    await yard.pool(min_runners=1)
    await yard.started()
    yard.bed.store.delay, yard.github.latency = 0.01, 0.2
    yard.queue(count=2)
    await yard.wait(moment)
    doomed = yard.live()
    for runner in doomed:
        await yard.fleet.remove_runner(runner, "ada", force=True)
    await yard.wait(30)
    assert len(doomed) == 2
    assert not any(yard.rows[it.id].open or it.name in yard.running() for it in doomed)
    assert sorted(it.name for it in yard.github.runners.values()) == yard.running()


async def test_a_webhook_whose_commit_fails_is_not_acknowledged(yard):
    yard.crashes_expected = True
    news = JobNews(1, 1, "acme/app", "queued", ("ci",))
    yard.bed.store.fail_next()
    with pytest.raises(Unanswered):
        await yard.fleet.deliver(yard.installation.id, news)
    await yard.fleet.deliver(yard.installation.id, news)
    assert 1 in yard.jobs
