import pytest

from actors.config import routes
from actors.model.route import RouteState
from actors.problems.waiting import why_waiting
from actors.route.account import accounts
from actors.route.outlook import outlook
from actors.runtime import now
from tests.actors.route.routed import (
    backlog,
    calls,
    moves,
    overwrite,
    problems,
    route,
    take,
    variable,
)
from tests.yard import lost

SPILL, RETURN = ("route.spill", "small", "large"), ("route.return", "large", "small")


def finish(yard, jobs):
    for job in jobs:
        yard.github.finish(job)


def next_move(yard, it):
    return outlook(it, yard.fleet.board.routes[it.id], now())


async def test_time_alone_moves_the_route_at_the_very_moment_and_brings_it_back(yard):
    linux = await route(yard, mirror="LINUX")
    assert (variable(yard), yard.github.variable("LINUX")) == ({"linux": "small"}, "small")
    jobs = backlog(yard, 24)
    await yard.wait(7)
    jobs.append(yard.queue("SMALL"))
    await yard.wait(179.99)
    assert not moves(yard)
    assert (
        next_move(yard, linux)
        == "It spills to large when small has 25 jobs queued for 3m (now 24)."
    )
    await yard.wait(0.02)
    record = {"from": "small", "to": "large", "since": "2023-11-14T22:16:27Z", "running": 1}
    assert variable(yard) == {"linux": "large", "_spill": {"linux": record}}
    assert yard.github.variable("LINUX") == "large"
    assert "in 30m at the soonest, once that has no waited (now 25)" in next_move(yard, linux)

    finish(yard, jobs)
    await yard.wait(1799.98)
    assert moves(yard) == [SPILL]
    await yard.wait(0.02)
    assert moves(yard) == [SPILL, RETURN]
    assert (variable(yard), yard.github.variable("LINUX")) == ({"linux": "small"}, "small")


async def test_a_member_dies_and_revives_on_time(yard):
    linux = await route(yard)
    job = yard.queue("small", "self-hosted")
    await yard.wait(599.99)
    assert not moves(yard) and not problems(yard)
    fleet = yard.fleet
    assert "someone else's" in why_waiting(yard.jobs[job.id], fleet.snapshot, fleet.board, now())
    await yard.wait(0.02)
    assert variable(yard) == {"linux": "large", "_dead": {"small": "2023-11-14T22:23:20Z"}}
    assert list(problems(yard)) == ["route.member_dead"]
    assert "goes back to small when that starts a job, or in 30m" in next_move(yard, linux)
    yard.github.cancel(job)
    await yard.wait(1799.98)
    assert variable(yard)["linux"] == "large"
    await yard.wait(0.02)
    assert variable(yard) == {"linux": "small"}
    assert [len(yard.audited(it)) for it in ("route.dead", "route.live", "route.move")] == [1, 1, 2]


async def test_with_every_member_dead_it_stays_until_one_starts_a_job(yard):
    await route(yard)
    yard.queue("small"), yard.queue("large")
    await yard.wait(601)
    assert (variable(yard)["linux"], list(problems(yard))) == ("small", ["route.all_dead"])
    take(yard, "large")
    await yard.wait()
    assert variable(yard)["linux"] == "large"


async def test_a_steady_state_costs_one_read_of_each_variable_in_ten_minutes(yard):
    await route(yard, mirror="LINUX")
    await route(yard, "arm", ["a", "b"])
    await yard.wait(1)
    yard.github.calls.clear()
    for _ in range(60):
        job = yard.queue("small")
        take(yard, "small")
        await yard.wait(60)
        yard.github.finish(job)
    assert [calls(yard, it) for it in ("GET", "PATCH", "POST")] == [12, 0, 0]


async def test_routes_that_move_together_lose_none_of_each_others_keys(yard):
    yard.github.latency = 2
    for name in "abc":
        await route(yard, name, [f"{name}1", f"{name}2"])
    for name in "abc":
        backlog(yard, label=f"{name}1")
        await yard.wait(1.5)
    await yard.wait(190)
    held = variable(yard)
    assert sorted(held.pop("_spill")) == list("abc")
    assert held == {"a": "a2", "b": "b2", "c": "c2"}


async def test_a_route_can_keep_its_variables_on_a_repository(yard):
    yard.github.repository("app")
    await route(yard, repository="acme/app")
    assert variable(yard, "app") == {"linux": "small"}
    assert yard.github.variable("RUNNER_POOLS") is None


async def test_an_edited_variable_is_repaired_at_the_next_check_and_the_old_value_audited(yard):
    await route(yard)
    for edit in ('{"linux": 7, "mac": "m1"}', '{"mac": "m1",}', "oops"):
        overwrite(yard, "RUNNER_POOLS", edit)
        await yard.wait(601)
        assert variable(yard) == {"linux": "small", "mac": "m1"}
        assert yard.audited("route.repair")[-1].details["was"] == edit


async def test_a_mirror_is_left_alone_while_it_names_no_member(yard):
    await route(yard, mirror="LINUX")
    overwrite(yard, "LINUX", "by-hand")
    await yard.edit(routes.pin, "linux", "large")
    assert (variable(yard)["linux"], yard.github.variable("LINUX")) == ("large", "by-hand")
    assert "by-hand" in problems(yard)["route.mirror_overridden"].message
    overwrite(yard, "LINUX", "small")
    await yard.wait(601)
    assert yard.github.variable("LINUX") == "large"


async def test_the_mirror_follows_an_edit_that_drops_its_member_but_only_once(yard):
    await route(yard, mirror="LINUX")
    await yard.edit(routes.edit, "linux", {"members": ["medium", "large"]})
    assert (variable(yard)["linux"], yard.github.variable("LINUX")) == ("medium", "medium")
    overwrite(yard, "LINUX", "small")
    await yard.wait(601)
    assert yard.github.variable("LINUX") == "small"


async def test_a_missing_permission_is_a_problem_that_names_it_until_a_retry_works(yard):
    yard.github.keys.permissions["organization_actions_variables"] = "read"
    await route(yard)
    await yard.wait(200)
    assert (
        "`organization_actions_variables: write`" in problems(yard)["route.variable_failed"].message
    )
    yard.github.keys.permissions["organization_actions_variables"] = "write"
    await yard.wait(60)
    assert (variable(yard), problems(yard)) == ({"linux": "small"}, {})


async def test_an_outage_moves_nothing_until_the_ledger_has_caught_up(yard):
    await route(yard)
    jobs = backlog(yard)
    yard.github.down, yard.bed.webhooks = True, lost
    await yard.wait(900)
    assert "route.load_unknown" in problems(yard)
    finish(yard, jobs[1:3])
    yard.github.down = False
    await yard.wait(90)
    assert not moves(yard) and not problems(yard)
    yard.queue("small", count=2)
    await yard.wait(181)
    assert moves(yard) == [SPILL]


@pytest.mark.parametrize("down", ["github", "controller"])
@pytest.mark.parametrize(("most", "moved"), [(30, []), (1, [SPILL])])
async def test_a_member_gets_a_minute_to_clear_what_piled_up_unseen(yard, down, most, moved):
    await yard.host(capacity=30)
    await yard.pool("small", max_runners=most)
    await route(yard)
    yard.github.down = True
    if down == "controller":
        yard.bed.crash_controller()
    yard.queue("small", count=30, run_id=1)
    await yard.wait(1000)
    yard.github.down = False
    if down == "controller":
        await yard.bed.start_controller()
    await yard.wait(59)
    assert not moves(yard)
    await yard.wait(60)
    assert (moves(yard), yard.audited("route.dead")) == (moved, [])


@pytest.mark.parametrize(("unknown_after", "moved"), [("20m", [SPILL]), ("19m59s", [])])
async def test_load_is_known_for_twenty_minutes_after_a_reconciliation(yard, unknown_after, moved):
    await yard.set(github__poll_interval="1h")
    await route(yard, unknown_after=unknown_after)
    await yard.wait(yard.fleet.board.installations[yard.installation.id].polled_at + 1020 - now())
    backlog(yard)
    await yard.wait(200)
    assert moves(yard) == moved


async def test_a_truncated_listing_leaves_the_load_unknown(yard, monkeypatch):
    monkeypatch.setattr("transport.github.rest.MAX_RUNS", 25)
    await route(yard)
    jobs = yard.queue("small", count=26)
    await yard.wait(200)
    assert not moves(yard)
    finish(yard, jobs[:2])
    yard.queue("small", run_id=jobs[-1].run.id)
    await yard.wait(181)
    assert moves(yard) == [SPILL]


@pytest.mark.parametrize("victim", ["controller", "route", "installation"])
async def test_a_restart_keeps_the_spill_its_clock_and_its_account(yard, victim):
    yard.crashes_expected = True
    linux = await route(yard, member_cpus={"small": 4, "large": 16})
    before = yard.queue("large")
    take(yard, "large")
    jobs = backlog(yard)
    await yard.wait(180.001)
    sent = yard.queue("large", count=2)
    take(yard, "large", 2)
    await yard.wait(300)
    finish(yard, [before, sent[0], *jobs])
    await yard.wait()
    held, writes = variable(yard), calls(yard, "PATCH")

    if victim == "controller":
        await yard.restart()
    else:
        name = linux.id if victim == "route" else linux.installation
        yard.fleet.world.addresses[name].crash(RuntimeError())
    await yard.wait(1499)
    assert (variable(yard), calls(yard, "PATCH"), moves(yard)) == (held, writes, [SPILL])
    await yard.wait(2)
    assert moves(yard) == [SPILL, RETURN]
    bill = yard.audited("route.return")[0].details
    assert (bill["jobs"], bill["minutes"], bill["extra_cpu_minutes"]) == (2, 35, 420)
    assert (bill["oldest_wait_before_s"], bill["oldest_wait_after_s"]) == (180, 0)

    yard.queue("large")
    take(yard, "large")
    await yard.wait(59)
    yard.github.finish(sent[1])
    await yard.wait(600)
    ((_, account),) = accounts(yard.fleet.board.routes[linux.id], now())
    assert (account.jobs, account.minutes) == (2, 36)


async def test_a_deleted_route_leaves_its_key_and_makes_no_more_calls(yard):
    linux = await route(yard)
    await yard.edit(routes.delete, "linux")
    yard.github.calls.clear()
    await yard.wait(1300)
    assert (variable(yard), calls(yard, "")) == ({"linux": "small"}, 0)
    assert not await yard.bed.store.documents(RouteState, linux.id)
