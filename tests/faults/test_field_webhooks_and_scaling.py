"""Ways in which autoscalers fail their users: webhooks, matching and scaling."""

from dataclasses import replace
from itertools import permutations

import pytest

from actors.config import pools
from actors.model.job import JobNews
from tests.yard import lost
from zoomies.sim.testbed import at_once


def news(job, status, **fields):
    return JobNews(job.id, job.run.id, job.run.repo.name, status, job.labels, **fields)


async def test_a_job_costs_one_runner_and_one_call_and_leaves_nothing(yard):
    await yard.host()
    await yard.pool()
    yard.github.calls.clear()
    job = yard.queue()
    await yard.started()
    assert (job.status, yard.states()) == ("in_progress", ["busy"])
    yard.github.finish(job)
    await yard.wait(20)
    yard.assert_nothing_left()
    assert yard.github.calls.total() == 1
    kinds = [it.kind for it in yard.events if it.kind.startswith(("job", "runner"))]
    assert kinds == ["runner.create", "job.start", "job.complete"]
    assert yard.jobs[job.id].allocation.runner.cpus == 760


async def test_a_job_whose_webhook_is_lost_gets_a_runner_within_one_poll(yard):
    yard.github.repository("app")
    await yard.host()
    await yard.pool()
    await yard.wait(400)
    yard.bed.webhooks = lost
    yard.queue()
    await yard.wait(30)
    assert len(yard.running()) == 1


@pytest.mark.parametrize("order", list(permutations(["queued", "in_progress", "completed"])))
async def test_events_in_any_order_end_completed_with_no_runner_kept(yard, order):
    await yard.host()
    await yard.pool(idle_timeout="1m")
    yard.bed.webhooks = lost
    job = yard.queue()
    yard.github.finish(job)
    for status in order * 2:
        yard.bed.deliver(news(job, status, runner_name=None if status == "queued" else "theirs"))
        await yard.wait(1)
    assert yard.jobs[job.id].status == "completed"
    await yard.wait(70)
    yard.assert_nothing_left()


@pytest.mark.parametrize("early", list(permutations(["queued", "waiting"])))
@pytest.mark.parametrize("late", [["queued"], ["queued", "waiting"], ["waiting"], []])
async def test_a_held_job_is_no_demand_until_approved_and_then_exactly_one(yard, early, late):
    pool = await yard.pool()
    yard.bed.webhooks = lost
    job = yard.queue(waiting=True)
    for status in early:
        yard.bed.deliver(news(job, status))
        await yard.wait(0.1)
    assert yard.fleet.board.pools[pool.id].desired == 0
    yard.github.approve(job)
    for status in late:
        yard.bed.deliver(news(job, status))
    await yard.wait(1 if "queued" in late else 30)
    assert yard.fleet.board.pools[pool.id].desired == 1


async def test_jobs_whose_end_was_never_heard_of_are_closed_by_asking(yard):
    pool = await yard.pool()
    finished, forgotten = yard.queue(count=2)
    await yard.wait()
    yard.bed.webhooks = lost
    yard.github.cancel(finished)
    yard.bed.deliver(replace(news(forgotten, "queued"), id=999, run_id=998))
    yard.github.cancel(forgotten)
    await yard.wait(31)
    assert yard.jobs[finished.id].conclusion == "cancelled"
    assert yard.jobs[999].conclusion == "stale"
    assert yard.fleet.board.pools[pool.id].desired == 0


async def test_a_cancelled_backlog_starts_no_more_runners(yard):
    await yard.host()
    await yard.pool(max_runners=5)
    jobs = yard.queue(count=100)
    await yard.wait(1)
    for job in jobs:
        yard.github.cancel(job)
    await yard.wait(303)
    assert yard.states() == ["idle"] * 5
    await yard.wait(2)
    yard.assert_nothing_left()
    assert len(yard.rows) == 5


async def test_a_job_still_gets_a_runner_when_another_job_takes_its_own(yard):
    await yard.host()
    await yard.pool()
    yard.bed.webhooks = lost
    unheard = yard.queue()
    yard.bed.webhooks = at_once
    heard = yard.queue()
    await yard.started()
    assert (unheard.status, heard.status) == ("in_progress", "queued")
    await yard.started()
    assert heard.status == "in_progress"
    assert {it.job_id for it in yard.live()} == {heard.id, unheard.id}


async def test_a_pool_serves_only_jobs_whose_every_label_it_has_in_any_case(yard):
    await yard.host()
    await yard.pool(labels=["self-hosted", "Linux", "big"])
    jobs = [yard.queue("linux"), yard.queue("self-hosted", "gpu"), yard.queue("ubuntu-latest")]
    await yard.started()
    assert [it.status for it in jobs] == ["in_progress", "queued", "queued"]
    assert len(yard.rows) == 1
    unmatched = yard.fleet.board.installations[yard.installation.id].unmatched
    assert unmatched == {("no_pool", ("self-hosted", "gpu")): 1}


async def test_jobs_that_fit_two_pools_get_one_runner_each_and_end_only_their_own(yard):
    await yard.host(capacity=16)
    await yard.pool("p", labels=["ci"], max_runners=10)
    q = await yard.pool("q", labels=["ci", "extra"], min_runners=3, max_runners=3)
    await yard.started()
    jobs = yard.queue(count=6)
    await yard.started()
    assert yard.states() == ["busy"] * 6
    on_q = [it for it in jobs if yard.jobs[it.id].pool_id == q.id]
    for job in on_q:
        yard.github.finish(job)
    await yard.wait(1)
    assert len(on_q) == 3
    assert [it.status for it in jobs if it not in on_q] == ["in_progress"] * 3


async def test_warm_starting_and_busy_runners_together_never_pass_the_maximum(yard):
    await yard.host(capacity=40)
    await yard.pool(min_runners=3, max_runners=15)
    jobs, most = yard.queue(count=25), 0
    while running := [it for it in jobs if it.status != "completed"]:
        await yard.wait(3600)
        most = max(most, len(yard.running()), len(yard.github.runners))
        for job in [it for it in running if it.status == "in_progress"][:7]:
            yard.github.finish(job)
    assert most == 15
    assert {it.conclusion for it in jobs} == {"success"}


async def test_a_runner_that_takes_a_job_as_it_is_retired_is_left_to_finish(yard):
    host = await yard.host()
    host.engine.tells_of_jobs = False
    await yard.set(github__poll_fallback=False)
    await yard.pool(idle_timeout="1m")
    first = yard.queue()
    await yard.wait(1)
    yard.github.cancel(first)
    await yard.wait(60)
    yard.bed.webhooks = lost
    job = yard.queue()
    await yard.wait(3600)
    assert (job.status, len(yard.running())) == ("in_progress", 1)
    yard.github.finish(job)
    await yard.wait(70)
    yard.assert_nothing_left()


@pytest.mark.parametrize("evidence", ["webhook", "log"])
async def test_a_runner_known_to_have_a_job_is_not_stopped_though_github_calls_it_idle(
    yard, evidence
):
    host = await yard.host()
    await yard.set(github__poll_fallback=False)
    pool = await yard.pool(min_runners=1)
    await yard.started()
    (pretend,) = host.engine.runners.values()
    (registration,) = yard.github.runners.values()
    registration.on_gone = None  # The delete is accepted, and the runner works on.
    if evidence == "log":
        pretend.on_line = None  # The agent has not read the line yet.
        pretend.say("Running job: build")
    else:
        yard.github.latency = 1
    await yard.edit(pools.switch, pool.id, False)
    if evidence == "webhook":
        yard.bed.deliver(
            JobNews(7, 7, "acme/app", "in_progress", ("ci",), runner_name=registration.name)
        )
    await yard.wait(20)
    assert not yard.github.runners
    assert (pretend.exit, yard.states()) == (None, ["busy"])
