import pytest

from actors.config import pools, routes
from actors.problems.waiting import why_waiting
from actors.route.account import accounts
from actors.runtime import now
from tests.actors.route.routed import backlog, moves, route, variable
from zoomies.sim.github import Limits

QUICK = {"spill_waited": 3, "rescue": True}


async def fleet(yard, most=8, route_fields=QUICK, **fields):
    await yard.host(capacity=64, cpus=128)
    large = await yard.pool("large", max_runners=most, **fields)
    return large, await route(yard, **route_fields)


def running(jobs):
    return sum(it.status == "in_progress" for it in jobs)


async def spill(yard):
    await yard.wait(180)
    await yard.started()


async def test_the_target_starts_runners_with_the_origins_labels_for_its_waited_jobs(yard):
    large, linux = await fleet(yard)
    _, *old = backlog(yard, 3)
    await yard.wait(100)
    young = yard.queue("small")
    await yard.wait(80)
    await yard.started()
    assert (running(old), young.status) == (3, "queued")
    assert {it.runner.labels for it in old} == {("small", "self-hosted", "linux", "x64")}
    assert {yard.jobs[it.id].pool_id for it in old} == {large.id}
    await yard.wait(100)
    assert (young.status, len(yard.audited("runner.create"))) == ("in_progress", 4)

    status = yard.fleet.board.routes[linux.id]
    assert [it.running for it in status.loads.values()] == [1, 4]
    ((_, account),) = accounts(status, now())
    assert (account.jobs, account.rescued, account.minutes) == (4, 4, 5)


async def test_without_rescue_a_spill_leaves_the_backlog_where_it_is(yard):
    await fleet(yard, route_fields={"spill_waited": 3})
    backlog(yard, 3)
    await spill(yard)
    assert (variable(yard)["linux"], yard.live()) == ("large", [])


async def test_rescues_count_toward_the_maximum_and_the_pools_own_jobs_come_first(yard):
    await fleet(yard, most=4)
    _, *waiting = backlog(yard, 9)
    await spill(yard)
    own = yard.queue("large", count=2)
    await yard.started()
    assert (running(waiting), running(own)) == (4, 0)
    for job in waiting[:3]:
        yard.github.finish(job)
    await yard.started()
    assert (running(waiting), running(own)) == (2, 2)


async def test_a_rescue_that_github_has_not_heard_of_gives_way_to_an_own_job(yard):
    await fleet(yard, most=6)
    yard.github.limits = Limits(writes=2)
    _, *waiting = backlog(yard, 9)
    await spill(yard)
    own = yard.queue("large", count=3)
    await yard.wait(125)
    assert (running(waiting), running(own)) == (3, 3)


async def test_a_job_that_its_own_pool_has_a_runner_coming_for_is_not_rescued(yard):
    await fleet(yard)
    await yard.pool("small", labels=["small", "docker"], max_runners=2)
    jobs = yard.queue("small", "docker", count=7)
    await yard.wait(179)
    for job in jobs[:2]:
        yard.github.finish(job)
    await yard.wait(30)
    assert running(jobs) == 5
    assert sum(bool(it.rescues) for it in yard.rows.values()) == 3
    assert len(yard.rows) == 7


async def test_a_job_that_no_rescue_runner_could_or_may_take_starts_none(yard):
    await fleet(yard)
    yard.github.repository("open", public=True)
    backlog(yard, 3, repository="open")
    yard.queue("small", "gpu"), yard.queue("small", "windows")
    await spill(yard)
    assert (variable(yard)["linux"], yard.rows) == ("large", {})


async def test_a_rescue_runner_that_finds_no_job_goes_at_once(yard):
    await fleet(yard)
    _, *waiting = backlog(yard, 3)
    await yard.wait(181)
    assert yard.states() == ["registering"] * 3
    for job in waiting:
        yard.github.cancel(job)
    await yard.started()
    assert not yard.live() and not yard.running()


async def test_warm_runners_make_way_at_the_maximum_and_come_back(yard):
    await fleet(yard, most=4, min_runners=4)
    _, *waiting = backlog(yard, 3)
    await spill(yard)
    assert (running(waiting), yard.states()) == (3, ["busy"] * 3 + ["idle"])
    for job in waiting:
        yard.github.finish(job)
    await yard.started()
    assert yard.states() == ["idle"] * 4


async def test_two_routes_with_one_origin_rescue_each_job_once(yard):
    await fleet(yard)
    await route(yard, "twin", **QUICK)
    backlog(yard, 3)
    await spill(yard)
    assert (len(moves(yard)), len(yard.rows)) == (2, 3)


@pytest.mark.parametrize("victim", ["controller", "route", "pool"])
async def test_a_rescue_goes_on_after_a_restart(yard, victim):
    yard.crashes_expected = True
    large, linux = await fleet(yard, most=2)
    _, *waiting = backlog(yard, 4)
    await yard.wait(182)
    if victim == "controller":
        await yard.restart()
    else:
        yard.fleet.world.addresses[(linux if victim == "route" else large).id].crash(RuntimeError())
    await yard.wait(30)
    for job in waiting[:2]:
        yard.github.finish(job)
    await yard.wait(30)
    assert (running(waiting), len(yard.rows)) == (2, 4)


@pytest.mark.parametrize(
    "edit",
    [
        (routes.delete, "linux"),
        (routes.pin, "linux", "small"),
        (routes.edit, "linux", {"rescue": False}),
        (pools.switch, "large", False),
    ],
)
async def test_a_rescue_ends_with_its_cause_and_stops_no_job(yard, edit):
    await fleet(yard, most=2)
    _, *waiting = backlog(yard, 4)
    await spill(yard)
    await yard.edit(*edit)
    yard.github.finish(waiting[0])
    await yard.wait(30)
    assert [it.status for it in waiting] == ["completed", "in_progress", "queued", "queued"]


async def test_a_job_that_waits_for_a_rescue_is_told_what_holds_the_pool(yard):
    await fleet(yard, most=1)
    *_, last = backlog(yard, 4)
    await spill(yard)
    why = why_waiting(yard.jobs[last.id], yard.fleet.snapshot, yard.fleet.board, now())
    assert "rescuing it from small, and pool large is at its maximum" in why
