import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.problems import find_problems
from actors.problems.explanation import shadow_note
from actors.problems.waiting import why_waiting
from actors.runtime import now
from actors.sizing.history import Run, requirement

SMALL = {"cpus": 4, "memory_mb": 8192, "capacity": 2, "priority": {"override": 100}}  # 3840 each.


async def run(yard, memory_mb, name="build", cpus=0.5):
    job = yard.queue(name=name)
    await yard.wait()
    (row,) = yard.live()
    engine = yard.bed.hosts[row.host_id].engine
    engine.on_job = lambda runner, job: engine.use(row.id, cpus, memory_mb, 40)
    await yard.wait(45)
    if job.status != "completed":
        yard.github.finish(job, "success" if row.id in engine.in_use else "failure")
    await yard.wait(15)
    return yard.jobs[job.id]


def why(yard, job):
    return why_waiting(yard.jobs[job.id], yard.fleet.snapshot, yard.fleet.board, now())


@pytest.mark.parametrize(
    ("peaks", "killed", "need"),
    [
        ([5000], [], 6016),
        ([], [1.5 * 3072], 5568),
        ([1000] * 18 + [9000] * 2, [], 1216),
        ([1000] * 17 + [9000] * 3, [], 10816),
        ([1000] * 19, [1.5 * 3072], 5568),
    ],
)
def test_a_need_is_the_p90_and_a_fifth_and_never_below_a_kill(peaks, killed, need):
    runs = [Run(0, 150, it, False) for it in peaks] + [Run(0, 150, it, True) for it in killed]
    assert requirement(runs) == (150, need)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.builds(Run, st.just(0), *[st.integers(0, 10**5)] * 2, st.booleans()), min_size=1)
)
def test_a_need_covers_nine_runs_in_ten_and_every_kill(runs):
    cpus, memory_mb = requirement(runs)
    assert 10 * sum(it.cpus <= cpus for it in runs) >= 9 * len(runs)
    assert 10 * sum(6 * it.memory_mb <= 5 * memory_mb for it in runs) >= 9 * len(runs)
    assert all(it.memory_mb <= memory_mb for it in runs if it.killed)


@pytest.mark.parametrize(
    ("mode", "second"), [("on", (None, 6912)), ("shadow", ("oom", 3840)), ("off", ("oom", 3840))]
)
@pytest.mark.parametrize("restart", [False, True])
async def test_a_job_killed_for_memory_gets_more_only_when_that_is_on(yard, mode, second, restart):
    await yard.set(scheduler__history_sizing=mode)
    await yard.host(**SMALL)
    await yard.pool()
    assert (await run(yard, 5000)).fault == "oom"
    if restart:
        await yard.restart()
        await yard.wait(1)
    again = await run(yard, 5000)
    assert (again.fault, again.allocation.memory_mb) == second


async def test_another_job_keeps_the_pools_size(yard):
    await yard.set(scheduler__history_sizing="on")
    await yard.host(**SMALL)
    await yard.pool()
    await run(yard, 5000)
    assert (await run(yard, 100, name="lint")).allocation.source == "host"


async def test_a_stated_size_is_never_raised_and_history_only_chooses_the_host(yard):
    await yard.set(scheduler__history_sizing="on")
    await yard.host("small", **SMALL)
    large = await yard.host("large")
    await yard.pool(resources={"memory_mb": 6144})
    assert (await run(yard, 7000)).host_id != large.id
    again = await run(yard, 7000)
    assert (again.host_id, again.allocation.memory_mb) == (large.id, 6144)


async def test_a_job_waits_for_the_room_that_it_needed_and_is_told_so(yard):
    await yard.set(scheduler__history_sizing="on")
    await yard.host(**SMALL)
    await yard.pool()
    await run(yard, 5000)
    yard.bed.hosts[next(iter(yard.bed.hosts))].engine.on_job = lambda runner, job: None
    other = yard.queue(name="lint")
    await yard.started()
    job = yard.queue(name="build")
    await yard.wait(10)
    assert "held off host: jobs waiting need ~6.8 GB, it has 3.8 GB" in why(yard, job)
    yard.github.finish(other)
    await yard.started()
    assert job.status == "in_progress"


@pytest.mark.parametrize(("mode", "noted"), [("shadow", True), ("off", False)])
async def test_in_shadow_a_waiting_job_hears_that_its_runner_is_short(yard, mode, noted):
    await yard.set(scheduler__history_sizing=mode)
    await yard.host(**SMALL)
    pool = await yard.pool()
    await run(yard, 5000)
    yard.queue(name="build")
    await yard.wait(1)
    note = shadow_note(pool, yard.fleet.snapshot, yard.fleet.board)
    assert ("has 3.8 GB and jobs waiting need ~6.8 GB" in note) == noted


async def test_a_job_that_no_host_could_hold_is_named_and_holds_nothing_back(yard):
    await yard.set(scheduler__history_sizing="on")
    await yard.host(**SMALL | {"capacity": 1})
    await yard.pool()
    await run(yard, 9000)
    yard.queue(name="build")
    await yard.wait(1)
    problems = find_problems(yard.fleet.snapshot, yard.fleet.board, now())
    assert "pool.history_unfit" in [it.code for it in problems]
    assert [it.allocation.source for it in yard.live()] == ["host"]


async def test_a_restart_in_shadow_starts_runners_before_the_history_is_read(yard, monkeypatch):
    async def slowly(limit, **match):
        await trio.sleep(100 if "pool_id" in match else 0)
        return await read(limit, **match)

    await yard.host(**SMALL)
    pool = await yard.pool(max_runners=1)
    await run(yard, 3000)
    for host in yard.bed.hosts.values():
        host.engine.on_job = lambda runner, job: None
    read = yard.fleet.world.store.completed_jobs
    monkeypatch.setattr(yard.fleet.world.store, "completed_jobs", slowly)
    await yard.restart()
    first, _ = yard.queue(name="build", count=2)
    await yard.wait(60)
    assert (first.status, yard.fleet.board.pools[pool.id].needs) == ("in_progress", ())
    await yard.wait(41)
    assert [it.memory_mb for it in yard.fleet.board.pools[pool.id].needs] == [3648]
