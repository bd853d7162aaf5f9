"""Ways in which autoscalers fail their users: runners that start badly, linger or are killed."""

from itertools import count

import pytest

from actors.config import hosts
from actors.model.ports.machine import EngineError
from actors.model.runner import Exit
from actors.problems import find_problems
from actors.problems.explanation import explain
from actors.runtime import now
from zoomies.sim.host import DELETED


def problem(yard, code):
    found = find_problems(yard.fleet.snapshot, yard.fleet.board, now())
    return next((it.message for it in found if it.code == code), "")


async def test_a_runner_that_never_connects_is_replaced_and_its_job_runs(yard):
    host, numbers = await yard.host(), count(1)
    await yard.pool(max_runners=5, provision_timeout="2m")
    started = host.engine.started
    host.engine.started = lambda runner: next(numbers) % 5 and started(runner)
    jobs = yard.queue(count=5)
    await yard.wait(119)
    assert [it.status for it in jobs].count("queued") == 1
    await yard.wait(20)
    assert [it.status for it in jobs] == ["in_progress"] * 5
    assert len(yard.running()) == len(yard.github.runners) == 5
    (failed,) = yard.audited("runner.failed")
    assert failed.details["reason"] == "it did not come online within 2m"


@pytest.mark.parametrize("how", ["exits", "exits at once", "will not pull"])
async def test_an_image_broken_for_an_hour_costs_few_attempts_and_the_pool_recovers(yard, how):
    host = await yard.host()
    await yard.pool()

    async def refuse(launch):
        raise EngineError("no such image")

    host.engine.is_broken = lambda launch: True
    if how == "exits at once":
        host.engine.start_delay = 0
    if how == "will not pull":
        host.engine.start = refuse
    job = yard.queue()
    await yard.wait(3600)
    assert len(yard.audited("runner.create")) == 16
    assert not yard.github.runners
    cause = "no such image" if how == "will not pull" else "exited with code 1"
    assert "the last 16 runners failed to start" in problem(yard, "pool.runners_failing").lower()
    assert cause in problem(yard, "pool.runners_failing")
    host.engine.is_broken = lambda launch: False
    vars(host.engine).pop("start", None)
    await yard.wait(305)
    assert (job.status, problem(yard, "pool.runners_failing")) == ("in_progress", "")


async def test_a_failed_runners_last_lines_are_kept(yard):
    host = await yard.host()
    await yard.pool()
    host.engine.is_broken = lambda launch: True
    host.engine.on_start = lambda runner: runner.say("libicu is missing")
    yard.queue()
    await yard.started()
    (row,) = yard.rows.values()
    assert row.state == "failed"
    assert (await yard.fleet.runner_log(row)).endswith("libicu is missing")


@pytest.mark.parametrize("then", ["exits", "complains", "listens in silence"])
async def test_an_idle_runner_that_github_drops_is_replaced_with_no_job_recorded(yard, then):
    host = await yard.host(capacity=1)
    await yard.pool(min_runners=1, max_runners=1)
    await yard.wait(100)
    (runner,), (registration,) = host.engine.alive, yard.github.runners.values()
    if then != "exits":
        registration.on_gone = lambda why: then == "complains" and runner.say(DELETED)
    yard.github.delete(registration)
    await yard.wait(340 if then == "listens in silence" else 6)
    assert yard.states() == ["idle"]
    assert runner.launch.workload.name not in yard.running()
    assert not yard.audited("job.complete")
    assert "job is done" not in yard.rows[runner.launch.workload.id].reason


@pytest.mark.parametrize("listens_first", [False, True])
async def test_a_runner_too_old_for_github_is_no_supply_and_its_version_is_named(
    yard, listens_first
):
    host = await yard.host()
    await yard.pool()

    def too_old(runner):
        if listens_first:
            runner.say("Listening for Jobs")
        runner.say("Runner version v2.300.0 is deprecated and cannot receive messages.")

    host.engine.started = too_old
    yard.queue()
    await yard.wait(3600)
    assert (yard.states(), yard.running(), yard.github.runners) == ([], [], {})
    assert len(yard.audited("runner.create")) <= 17
    said = problem(yard, "pool.runners_failing")
    assert "v2.300.0" in said and "newer image" in said


@pytest.mark.parametrize(
    ("pool", "killed", "words"),
    [
        ({"resources": {"cpus": 1, "memory_mb": 2048}}, "runner", "raise the pool's memory_mb"),
        ({}, "runner", "or lower the host's capacity"),
        ({"docker_mode": "dind"}, "sidecar", "its Docker sidecar ran out of memory"),
    ],
)
async def test_a_kill_for_memory_is_shown_as_one_and_frees_the_slot(yard, pool, killed, words):
    host, configs = await yard.host(capacity=1), []
    host.engine.on_start = lambda runner: configs.append(runner.launch.jit_config)
    await yard.pool(**pool)
    first, second = yard.queue(count=2)
    await yard.started()
    host.engine.end(*host.engine.alive, Exit(137 if killed == "runner" else 0, oom=killed))
    await yard.started()
    assert words in explain(yard.jobs[first.id]).summary
    assert words in yard.audited("runner.failed")[0].details["reason"]
    assert (second.status, len(configs), len(set(configs))) == ("in_progress", 2, 2)


async def test_a_stop_that_ends_in_137_is_no_kill_for_memory(yard):
    host = await yard.host()
    await yard.pool()
    job = yard.queue()
    await yard.started()
    host.engine.end(*host.engine.alive, Exit(137))
    await yard.wait(1)
    assert yard.jobs[job.id].fault == "runner_lost"


@pytest.mark.parametrize("patience", [None, 600])
async def test_a_drain_retires_idle_runners_and_signals_a_job_only_at_its_deadline(yard, patience):
    host, stops = await yard.host(), []
    await yard.pool(min_runners=2)
    job = yard.queue()
    await yard.started()
    await yard.edit(hosts.edit, "host", {"cordoned": True})
    yard.fleet.drain_host(host.id, patience)
    await yard.wait(1)
    host.engine.on_stop = stops.append
    waiting = yard.queue()
    await yard.wait(598)
    assert (yard.running(), stops) == ([job.runner.name], [])
    await yard.wait(2 if patience else 7200)
    assert len(stops) == (1 if patience else 0)
    assert waiting.status == "queued"
