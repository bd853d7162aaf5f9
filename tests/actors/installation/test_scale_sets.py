import pytest

from actors.config import pools, routes
from actors.model.errors import Invalid
from tests.installed import JIT, problems, reinstall
from tests.yard import lost


async def behind_nat(yard, **fields):
    yard.bed.webhooks = lost
    await yard.set(github__poll_fallback=False)
    await yard.host()
    return await yard.pool(**{"scale_set": True, "max_runners": 8} | fields)


@pytest.mark.parametrize("offers", [False, True])
async def test_a_job_is_served_and_recorded_with_no_webhook_and_no_polling(yard, offers):
    yard.github.sets.offers = offers
    await behind_nat(yard)
    yard.github.calls.clear()
    job = yard.queue("self-hosted", "Linux", "ci")
    await yard.started()
    assert job.status == "in_progress"
    yard.github.finish(job)
    await yard.wait(31)
    assert (yard.jobs[job.id].conclusion, len(yard.rows)) == ("success", 1)
    rest = [it for it in yard.github.calls if "_apis" not in it and "queue" not in it]
    assert rest == ["GET /repos/{owner}/{repo}/actions/runs/{run_id}/jobs"]
    yard.assert_nothing_left()


async def test_a_job_that_a_webhook_and_another_pool_also_fit_counts_once(yard):
    await yard.host()
    await yard.pool("a", labels=["ci"])
    pool = await yard.pool("b", labels=["ci", "more"], scale_set=True)
    jobs = yard.queue(count=3)
    await yard.wait(40)
    assert [it.pool_id for it in yard.rows.values()] == [pool.id] * 3
    assert ({it.status for it in jobs}, yard.github.calls[JIT]) == ({"in_progress"}, 0)


async def test_demand_follows_the_statistics_and_not_the_messages(yard):
    await behind_nat(yard)
    the_set = yard.github.sets.named("ci")
    yard.queue(count=3)
    the_set.items.pop()
    the_set.items.pop()
    await yard.started()
    assert (yard.states(), the_set.capacity) == (["busy"] * 3, 8)


async def test_a_restart_takes_its_session_back_and_serves_what_came_meanwhile(yard):
    await behind_nat(yard)
    running = yard.queue()
    await yard.started()
    yard.github.down = True  # So the session is not closed on the way out.
    yard.bed.crash_controller()
    await yard.wait(3)
    yard.github.down, waiting = False, yard.queue()
    assert yard.github.sets.named("ci").session
    await yard.bed.start_controller()
    await yard.started()
    assert (running.status, waiting.status, len(yard.rows)) == ("in_progress", "in_progress", 2)


async def test_the_session_is_closed_on_the_way_out(yard):
    await behind_nat(yard)
    yard.bed.crash_controller()
    await yard.wait()
    assert not yard.github.sets.named("ci").session


async def test_it_listens_on_when_both_tokens_have_expired(yard):
    await behind_nat(yard)
    await yard.wait(2 * 3600)
    job = yard.queue()
    await yard.started()
    assert job.status == "in_progress"
    assert yard.github.calls["POST /_apis/runtime/runnerscalesets/{set}/sessions"] == 1


async def test_a_set_with_another_listener_is_named_and_left_as_it_is(yard):
    sets, group = yard.github.sets, max(yard.github.groups)
    theirs = sets.put(None, yard.github.scope, "ci", group, ["theirs"])
    session = sets.open(theirs, "someone")
    await behind_nat(yard)
    await yard.wait(10)
    assert "rename the pool" in problems(yard)["pool.scale_set_failing"]
    await yard.edit(pools.delete, "ci")
    await yard.wait(60)
    assert (sets.named("ci"), theirs.session, theirs.labels) == (theirs, session, {"theirs"})


async def test_the_set_follows_its_pool_and_goes_after_its_last_job(yard):
    await behind_nat(yard, min_runners=2)
    await yard.edit(pools.edit, "ci", {"name": "big", "labels": ["x"], "no_default_labels": True})
    job = yard.queue("x")
    await yard.started()
    assert [(it.name, it.labels) for it in yard.github.sets.by_id.values()] == [
        ("big", {"big", "x"})
    ]
    await yard.edit(pools.delete, "big")
    await yard.restart(down=60)
    await yard.wait(60)
    assert job.status == "in_progress"
    yard.github.finish(job)
    await yard.wait(60)
    assert not yard.github.sets.by_id
    yard.assert_nothing_left()


async def test_jobs_go_back_to_the_ledger_when_the_set_is_turned_off(yard):
    await yard.pool(scale_set=True)
    job = yard.queue()
    await yard.edit(pools.edit, "ci", {"scale_set": False})
    await yard.host()
    await yard.started()
    assert (job.status, yard.github.calls[JIT]) == ("in_progress", 1)


async def test_a_public_repositorys_job_reaches_a_set_only_once_that_is_allowed(yard):
    await behind_nat(yard)
    yard.github.repository("open", public=True)
    job = yard.queue(repository="open")
    await yard.wait(60)
    assert not yard.rows
    await reinstall(yard, allow_public=True)
    await yard.wait(7)
    assert job.status == "in_progress"


async def test_labels_that_github_drops_are_named(yard):
    yard.github.sets.one_label = True
    await behind_nat(yard, labels=["gpu"])
    assert "dropped gpu, linux, self-hosted" in problems(yard)["installation.impaired"]


@pytest.mark.parametrize("webhooks", [False, True])
async def test_a_route_takes_a_sets_load_from_its_messages_and_counts_a_job_once(yard, webhooks):
    if not webhooks:
        yard.bed.webhooks = lost
        await yard.set(github__poll_fallback=False)
    await yard.host()
    await yard.pool("small", scale_set=True, max_runners=1)
    await yard.pool("large", scale_set=True)
    route = await yard.edit(routes.create, {"name": "linux", "members": ["small", "large"]})
    yard.queue("small", count=26)
    await yard.wait(179)
    load = yard.fleet.board.routes[route.id].loads["small"]
    assert (load.queued, load.running, load.waited) == (25, 1, 0)
    await yard.wait(2)
    assert yard.fleet.board.routes[route.id].state.current == "large"
    await yard.restart()
    await yard.wait(1)
    load = yard.fleet.board.routes[route.id].loads["small"]
    assert (load.queued, load.running) == (25, 1)


@pytest.mark.parametrize("field", [{"ephemeral": False}, {"repository_scale_up_limit": 1}])
async def test_what_a_set_cannot_do_is_refused(yard, field):
    with pytest.raises(Invalid, match="scale_set"):
        await yard.pool(scale_set=True, **field)
