"""Catching up on webhooks, reconciling registrations, and running lost jobs again."""

import pytest

from actors.config import pools
from actors.installation.catching_up import lost as never_arrived
from actors.model.ports.administration import Delivery
from actors.model.runner import Exit
from tests.installed import as_app, problems, reinstall
from tests.yard import lost


@pytest.mark.parametrize("app", [False, True])
async def test_webhooks_that_failed_in_downtime_are_sent_again_once(yard, app):
    yard.bed.keeps_deliveries = True
    await yard.set(github__poll_fallback=False)
    await (as_app(yard) if app else reinstall(yard, hook_id=1))
    await yard.host()
    await yard.pool()
    yard.bed.crash_controller()
    waiting, cancelled = yard.queue(), yard.queue(count=60)
    for job in cancelled:
        yard.github.cancel(job)
    await yard.wait(60)
    await yard.bed.start_controller()
    await yard.wait(2000)
    assert (waiting.status, len(yard.rows)) == ("in_progress", 1)
    assert {yard.jobs[it.id].conclusion for it in cancelled} == {"cancelled"}
    assert sum(it.again for it in yard.github.hook.deliveries) == 121


def test_only_a_delivery_that_no_attempt_got_through_is_lost():
    mended, failed = Delivery(1, "a", True, False), Delivery(2, "b", True, False)
    again = [Delivery(3, "a", False, True), Delivery(4, "b", False, False)]
    assert never_arrived([*again, Delivery(5, "old", False, False), failed, mended]) == [failed]


async def test_only_offline_registrations_that_this_controller_made_are_deleted(yard):
    await yard.host()
    await yard.pool(min_runners=1)
    await yard.started()
    (live,) = yard.running()
    stem, register = live[:-10], yard.github.register
    register(f"{stem}0123456789", ["ci"])
    yard.github.connect(register(f"{stem}on1ine6789", ["other"]).jit_config)
    register("zoomies-ci-00000-0123456789", ["ci"])
    register("build-box", ["ci"])
    await yard.wait(61)
    left = {it.name for it in yard.github.runners.values()}
    assert left == {live, f"{stem}on1ine6789", "zoomies-ci-00000-0123456789", "build-box"}


async def test_a_new_runner_program_replaces_idle_runners_while_busy_ones_finish(yard):
    await yard.host(machine={"backends": ["process"]})
    await yard.pool(backend="process", min_runners=2)
    job = yard.queue()
    await yard.started()
    yard.github.runner_version = "2.400.0"
    await yard.wait(400)
    assert {it.state: "2.400.0" in it.program for it in yard.live()} == {
        "busy": False,
        "idle": True,
    }
    assert job.status == "in_progress"


async def test_a_pinned_runner_version_stands_when_github_offers_a_newer_one(yard):
    await yard.host(machine={"backends": ["process"]})
    await yard.pool(backend="process", min_runners=1, runner_version="v2.335.1")
    await yard.wait(400)
    (first,) = yard.live()
    assert first.program == "actions-runner-linux-x64-2.335.1.tar.gz"
    await yard.wait(400)
    assert [it.id for it in yard.live()] == [first.id]
    await yard.edit(pools.edit, "ci", {"runner_version": ""})
    await yard.wait(30)
    assert [it.program for it in yard.live()] == ["actions-runner-linux-x64-2.336.0.tar.gz"]


async def test_a_runner_version_that_does_not_exist_is_only_its_pools_problem(yard):
    await yard.host(machine={"backends": ["process"]})
    await yard.pool(backend="process", min_runners=1, runner_version="9.9.9")
    await yard.wait(100)
    found = problems(yard)
    assert "no release 9.9.9" in found["pool.runners_failing"]
    assert "installation.unhealthy" not in found
    assert not yard.github.runners


def attempts(yard):
    return [(it.name, it.attempt, it.status) for it in yard.github.jobs.values() if it.attempt > 1]


def kill(host, job, exit=Exit(137)):  # noqa: B008
    (runner,) = (it for it in host.engine.alive if it.launch.workload.name == job.runner.name)
    host.engine.end(runner, exit)


@pytest.mark.parametrize("scale_set", [False, True])
async def test_a_lost_job_is_run_again_once_when_its_run_has_ended(yard, scale_set):
    if scale_set:
        yard.bed.webhooks = lost
    host = await yard.host()
    await yard.pool(rerun_lost_jobs=True, scale_set=scale_set)
    doomed, slow = yard.queue(run_id=1, name="a"), yard.queue(run_id=1, name="b")
    await yard.started()
    kill(host, doomed)
    await yard.wait(200)
    await yard.restart()
    await yard.wait(200)
    assert not attempts(yard)
    yard.github.finish(slow, "failure")
    await yard.wait(70)
    assert attempts(yard) == [("a", 2, "in_progress")]
    assert [it.details["job_id"] for it in yard.audited("job.rerun")] == [doomed.id]
    kill(host, doomed.run.jobs[-1])
    await yard.wait(300)
    assert attempts(yard) == [("a", 2, "completed")]


async def test_the_jobs_of_a_lost_host_are_run_again_in_one_attempt(yard):
    await yard.set(github__rerun_lost_jobs=True)
    host = await yard.host()
    await yard.pool()
    yard.queue(run_id=1, name="a"), yard.queue(run_id=1, name="b")
    await yard.started()
    await yard.host("spare")
    host.link = lost
    host.engine.lose_power()
    await yard.wait(400)
    assert attempts(yard) == [("a", 2, "in_progress"), ("b", 2, "in_progress")]


@pytest.mark.parametrize(("rerun", "exit"), [(None, Exit(137)), (True, Exit(137, oom="runner"))])
async def test_no_job_is_run_again_by_default_or_after_running_out_of_memory(yard, rerun, exit):
    host = await yard.host()
    await yard.pool(rerun_lost_jobs=rerun)
    job = yard.queue()
    await yard.started()
    kill(host, job, exit)
    await yard.wait(300)
    assert (job.conclusion, attempts(yard)) == ("failure", [])


async def test_a_refused_rerun_names_the_permission(yard):
    yard.github.keys.permissions["actions"] = "read"
    host = await yard.host()
    await yard.pool(rerun_lost_jobs=True)
    job = yard.queue()
    await yard.started()
    kill(host, job)
    await yard.wait(30)
    assert yard.jobs[job.id].rerun == "refused"
    assert "actions: write" in problems(yard)["installation.impaired"]
