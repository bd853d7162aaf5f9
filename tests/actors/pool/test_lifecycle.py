import pytest

from actors.config import hosts, pools
from actors.model.errors import Conflict
from actors.model.runner import Exit
from tests.yard import lost


async def busy(yard, **fields):
    host, pool = await yard.host(), await yard.pool(**fields)
    job = yard.queue()
    await yard.started()
    return host, pool, job


async def test_the_minimum_is_kept_warm_and_counts_busy_runners(yard):
    await yard.host()
    await yard.pool(min_runners=2)
    await yard.wait(3600)
    assert yard.states() == ["idle", "idle"]
    job = yard.queue()
    await yard.wait(10)
    assert (job.started_at, yard.states()) == (job.created_at, ["busy", "idle"])
    yard.github.finish(job)
    await yard.started()
    assert yard.states() == ["idle", "idle"]


async def test_the_longest_idle_goes_first_and_only_at_its_timeout(yard):
    await yard.host()
    pool = await yard.pool(min_runners=1, idle_timeout="1m")
    await yard.wait(20)
    (older,) = yard.running()
    await yard.edit(pools.edit, pool.id, {"min_runners": 2})
    await yard.edit(pools.edit, pool.id, {"min_runners": 1})
    await yard.wait(44.9)
    assert len(yard.running()) == 2
    await yard.wait(0.2)
    assert len(yard.running()) == 1
    assert older not in yard.running()


async def test_a_job_is_no_demand_until_the_scale_up_delay_which_a_pool_can_zero(yard):
    await yard.host()
    await yard.set(scheduler__scale_up_delay="30s")
    await yard.pool()
    await yard.pool("eager", scale_up_delay="0s")
    yard.queue("ci"), yard.queue("eager")
    await yard.wait(29.9)
    assert [it.split("-")[1] for it in yard.running()] == ["eager"]
    await yard.wait(0.2)
    assert len(yard.running()) == 2


async def test_a_runner_that_never_comes_online_fails_at_the_timeout_and_is_listed_ten_minutes(
    yard,
):
    host = await yard.host()
    host.engine.start_delay = 1e6
    await yard.pool()
    job = yard.queue()
    await yard.wait(1199)
    (first,) = yard.live()
    host.engine.start_delay = 5
    await yard.wait(2)
    assert yard.rows[first.id].reason == "it did not come online within 20m"
    assert not yard.running()
    await yard.wait(598)
    assert (job.status, yard.rows[first.id].state) == ("in_progress", "failed")
    await yard.wait(2)
    assert yard.rows[first.id].state == "removed"


async def test_a_provision_timeout_of_zero_never_gives_up(yard):
    host = await yard.host()
    host.engine.start_delay = 7200
    await yard.pool(provision_timeout="0s")
    yard.queue()
    await yard.wait(7201)
    assert (len(yard.rows), yard.states()) == (1, ["busy"])


async def test_the_lifetime_replaces_an_idle_runner_and_never_a_busy_one(yard):
    _, _, job = await busy(yard, min_runners=2, max_runner_lifetime="1h")
    before = yard.running()
    await yard.wait(3610)
    assert set(before) & set(yard.running()) == {job.runner.name}
    assert yard.states() == ["busy", "idle"]


async def test_a_runner_that_hangs_after_its_job_is_killed_at_the_drain_timeout(yard):
    _, _, job = await busy(yard)
    job.runner.on_gone = None
    yard.github.finish(job)
    await yard.wait(899)
    assert yard.states() == ["draining"]
    await yard.wait(2)
    yard.assert_nothing_left()


async def test_an_idle_runner_is_not_stopped_while_github_cannot_say_that_it_has_no_job(yard):
    await yard.host()
    pool = await yard.pool(min_runners=1)
    await yard.started()
    yard.github.down = True
    await yard.edit(pools.switch, pool.id, False)
    await yard.wait(3600)
    assert len(yard.running()) == 1
    yard.github.down = False
    await yard.wait(20)
    yard.assert_nothing_left()


async def test_disabling_drains_all_but_the_busy_and_enabling_serves_what_waited(yard):
    _, pool, job = await busy(yard, min_runners=3)
    await yard.edit(pools.switch, pool.id, False)
    later = yard.queue()
    await yard.wait(60)
    assert (yard.running(), later.status) == ([job.runner.name], "queued")
    await yard.edit(pools.switch, pool.id, True)
    await yard.started()
    assert later.status == "in_progress"


async def test_a_deleted_pool_goes_once_its_job_is_done(yard):
    _, pool, job = await busy(yard, min_runners=2)
    assert await yard.edit(pools.delete, pool.id) == 2
    await yard.wait(60)
    assert (job.status, list(yard.fleet.snapshot.pools)) == ("in_progress", [pool.id])
    yard.github.finish(job)
    await yard.wait(1)
    assert not yard.fleet.snapshot.pools
    yard.assert_nothing_left()


async def test_deleting_a_pool_by_force_stops_its_job_and_frees_its_name_at_once(yard):
    _, pool, job = await busy(yard)
    await yard.edit(pools.delete, pool.id, force=True)
    again = await yard.pool()
    await yard.wait(20)
    assert (job.conclusion, list(yard.fleet.snapshot.pools)) == ("failure", [again.id])
    yard.assert_nothing_left()


async def test_a_new_image_replaces_idle_runners_and_lets_busy_ones_finish(yard):
    _, pool, job = await busy(yard, min_runners=2)
    await yard.edit(pools.edit, pool.id, {"image": "new"})
    await yard.started()
    assert {it.state: it.image == "new" for it in yard.live()} == {"busy": False, "idle": True}
    assert job.status == "in_progress"


async def test_a_busy_runner_needs_a_confirmed_drain_and_a_forced_removal(yard):
    _, _, job = await busy(yard)
    (runner,) = yard.live()
    for act in (yard.fleet.drain_runner, yard.fleet.remove_runner):
        with pytest.raises(Conflict, match="is running a job"):
            await act(runner, "ada")
    await yard.fleet.drain_runner(runner, "ada", confirm=True)
    await yard.wait(7200)
    assert job.status == "in_progress"
    await yard.fleet.remove_runner(runner, "ada", force=True)
    await yard.wait(20)
    assert yard.jobs[job.id].fault == "runner_lost"
    yard.assert_nothing_left()


async def test_a_runner_that_dies_under_its_job_marks_it_lost_and_is_deregistered_when_it_can_be(
    yard,
):
    yard.github.stays_busy = 600
    host, _, job = await busy(yard)
    yard.bed.webhooks = lost
    await yard.set(github__poll_fallback=False, github__poll_interval="1h")
    host.engine.end(*host.engine.runners.values(), Exit(137))
    await yard.wait(30)
    (runner,) = yard.rows.values()
    assert (runner.state, runner.reason) == (
        "failed",
        "it died under its job: it exited with code 137",
    )
    assert (yard.jobs[job.id].fault, runner.registered) == ("runner_lost", True)
    await yard.wait(700)
    yard.assert_nothing_left()


async def test_a_registration_whose_reply_was_lost_is_found_by_name_and_deleted(yard):
    await yard.host(capacity=50)
    await yard.pool(max_runners=50)
    yard.github.failure_rate = 0.4
    jobs = yard.queue(count=30)
    await yard.wait(120)
    assert len(yard.rows) > 35
    assert sorted(it.name for it in yard.github.runners.values()) == yard.running()
    assert {it.status for it in jobs} == {"in_progress"}


async def test_one_repository_cannot_start_more_than_its_limit(yard):
    await yard.host()
    pool = await yard.pool(max_runners=8, repository_scale_up_limit=2)
    quiet, noisy = yard.queue(repository="quiet"), yard.queue(repository="noisy", count=5)
    await yard.wait(60)
    assert [it.status for it in (quiet, *noisy)].count("in_progress") == 3
    assert yard.fleet.board.pools[pool.id].deferred == {"acme/noisy": 3}
    yard.github.finish(noisy[0])
    await yard.started()
    assert noisy[2].status == "in_progress"


async def test_a_job_that_names_an_architecture_runs_only_on_it(yard):
    await yard.host("intel", priority={"override": 100})
    await yard.host("arm", machine={"arch": "arm64"})
    await yard.pool(min_runners=1)
    await yard.started()
    job = yard.queue("ci", "self-hosted", "ARM64")
    await yard.started()
    assert yard.host_of(job) == "arm"
    assert set(job.runner.labels) == {"ci", "self-hosted", "linux", "arm64"}


async def test_deleting_a_host_by_force_fails_its_runners_and_replaces_them(yard):
    host, _, job = await busy(yard, min_runners=2)
    with pytest.raises(Conflict, match="still has 2 runner"):
        await yard.edit(hosts.delete, host.id)
    other = await yard.host("other")
    await yard.edit(hosts.delete, host.id, force=True)
    await yard.started()
    assert [it.host_id for it in yard.live()] == [other.id] * 2
    assert yard.jobs[job.id].fault == "runner_lost"
    yard.github.finish(job)
    await yard.wait()
    assert yard.jobs[job.id].fault is None
