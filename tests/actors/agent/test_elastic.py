"""Loans of CPU and memory, through the real agent and host actors."""

import pytest

from actors.config import pools
from actors.model.ports.machine import Scratch
from actors.model.runner import Limits, Peaks
from tests.actors.agent.gauges import gauged_host, restart_agent, status
from tests.yard import lost

AUTOMATIC = {"mode": "automatic"}


async def busy(yard, count=1, host=None, **pool):
    gauges = await gauged_host(yard, **(host or {}))
    await yard.pool(**pool)
    jobs = [yard.queue() for _ in range(count)]
    await yard.wait(10.3)
    return gauges, *jobs


def elastic(yard, gauges):
    return [it.elastic for it in status(yard, gauges).runners if it.elastic]


async def test_a_hungry_runner_is_lent_the_idle_cpu_within_two_seconds(yard):
    gauges, job = await busy(yard, cpu_burst=AUTOMATIC)
    assert gauges.quotas() == [187]
    gauges.work(job, 16)
    await yard.wait(2)
    assert gauges.quotas() == [750]
    assert elastic(yard, gauges)[0].cpu_state == "boosted"


@pytest.mark.parametrize(
    ("pool", "waiting", "quotas"),
    [
        ({}, 0, [375, 375]),
        ({"max_runners": 2}, 1, [281, 281]),
        ({"min_runners": 4}, 0, [187, 187, 188, 188]),
    ],
)
async def test_the_spare_cpu_is_shared_after_every_guarantee(yard, pool, waiting, quotas):
    gauges, *jobs = await busy(yard, 2 + waiting, cpu_burst=AUTOMATIC, **pool)
    for job in jobs[:2]:
        gauges.work(job, 16)
    await yard.wait(2)
    assert gauges.quotas() == quotas


@pytest.mark.parametrize(("cpus", "quota"), [(1.49, 187), (1.5, 750)])
async def test_a_runner_wants_more_from_80_percent_of_its_guarantee(yard, cpus, quota):
    gauges, job = await busy(yard, cpu_burst=AUTOMATIC)
    gauges.work(job, cpus)
    await yard.wait(3)
    assert gauges.quotas() == [quota]


@pytest.mark.parametrize(("cpus", "quota"), [(1.12, 187), (1.13, 750)])
async def test_it_keeps_a_loan_while_above_60_percent(yard, cpus, quota):
    gauges, job = await busy(yard, cpu_burst=AUTOMATIC)
    for wants in (16, cpus):
        gauges.work(job, wants)
        await yard.wait(3)
    assert gauges.quotas() == [quota]


async def test_a_loan_is_given_back_before_another_runner_starts(yard):
    gauges, job = await busy(yard, host={"capacity": 2}, cpu_burst=AUTOMATIC)
    gauges.work(job, 16)
    await yard.wait(2)
    gauges.latency, gauges.history = 3, []
    yard.queue()
    await yard.wait(10)
    assert gauges.history == [("limit", [375]), ("start", [375, 375])]


async def test_quotas_fall_before_any_rises(yard):
    gauges, *jobs = await busy(yard, 3, cpu_burst=AUTOMATIC)
    gauges.latency = 0.3
    for step in range(12):
        gauges.work(jobs[step % 3], 16 * (step % 2))
        await yard.wait(1.7)
    assert gauges.calls["limit"] > 10
    assert max(sum(quotas) for _, quotas in gauges.history) == 750


async def test_an_engine_that_refuses_delays_a_start_and_is_asked_again(yard):
    gauges, job = await busy(yard, host={"capacity": 2}, cpu_burst=AUTOMATIC)
    gauges.work(job, 16)
    await yard.wait(2)
    gauges.refuses = True
    yard.queue()
    await yard.wait(20)
    assert gauges.quotas() == [750]
    gauges.refuses = False
    await yard.wait(6)
    assert gauges.quotas() == [375, 375]


@pytest.mark.parametrize(("own", "hosts", "quota"), [(3, 0, 300), (3, 2.5, 250), (3, 5, 300)])
async def test_the_lower_ceiling_wins(yard, own, hosts, quota):
    host = {"runner_profile": {"standard": {"burst_max_cpus": hosts}}}
    gauges, job = await busy(yard, host=host, cpu_burst=AUTOMATIC | {"max_cpus": own})
    gauges.work(job, 16)
    await yard.wait(2)
    assert gauges.quotas() == [quota]


async def test_lent_cpu_in_use_is_no_pressure(yard):
    gauges, job = await busy(yard, cpu_burst=AUTOMATIC)
    gauges.work(job, 16)
    await yard.wait(3)
    gauges.sample(cpu_percent=99, load=30)
    await yard.wait(200)
    found = status(yard, gauges)
    assert (found.hold, found.rung, gauges.quotas()) == (None, 0, [750])


@pytest.mark.parametrize(
    "figures", [{"cpu_percent": 85}, {"cpu_percent": None}, {"memory_available_mb": 819}]
)
async def test_nothing_is_lent_on_a_host_that_is_busy_or_unmeasured(yard, figures):
    gauges, job = await busy(yard, cpu_burst=AUTOMATIC)
    gauges.sample(**figures)
    gauges.work(job, 16)
    await yard.wait(20)
    assert gauges.quotas() == [187]


async def test_a_throttle_takes_a_loan_away(yard):
    gauges, job = await busy(yard, cpu_burst=AUTOMATIC)
    gauges.work(job, 16)
    await yard.wait(120)
    gauges.sample(memory_available_mb=100)
    await yard.wait(1)
    assert gauges.quotas() == [141]
    assert elastic(yard, gauges)[0].cpu_state == "throttled"


async def test_loans_of_cpu_lapse_after_three_unanswered_heartbeats(yard):
    gauges, job = await busy(yard, cpu_burst=AUTOMATIC)
    gauges.work(job, 16)
    await yard.wait(1000)
    gauges.host.link = lost
    await yard.wait(60)
    assert gauges.quotas() == [750]
    await yard.wait(36)
    assert gauges.quotas() == [187]


async def test_a_new_pool_observes_and_an_edit_applies_to_its_live_runners(yard):
    gauges, job = await busy(yard)
    gauges.work(job, 16)
    gauges.of(job).memory_mb = 3600
    await yard.wait(40)
    (seen,) = elastic(yard, gauges)
    assert (seen.cpu_state, seen.would_lend_cpus) == ("observing", 563)
    assert (seen.would_lend_memory_mb, seen.lent_memory_mb) == (4800 - 3891, 0)
    assert not gauges.calls["limit"]
    await yard.edit(pools.edit, "ci", {"cpu_burst": AUTOMATIC, "memory_burst": AUTOMATIC})
    await yard.wait(1)
    assert gauges.of(job).limits == Limits(750, 4800)


async def test_a_pairs_loan_goes_to_the_container_that_works(yard):
    gauges, job = await busy(yard, host={"capacity": 2}, cpu_burst=AUTOMATIC, docker_mode="dind")
    gauges.work(job, 16, part=1)
    await yard.wait(2)
    assert [gauges.of(job, part).limits.cpus for part in (0, 1)] == [188, 187 + 375]


async def test_memory_follows_use_up_to_the_ceiling_and_never_down(yard):
    gauges, job = await busy(yard, memory_burst=AUTOMATIC | {"spill_mb": 512})
    seen = []
    for use in (2880, 2920, 3600, 100, 5200, 5300):
        gauges.of(job).memory_mb = use
        await yard.wait(31)
        limits, outcome = gauges.of(job).limits, elastic(yard, gauges)[0].memory_outcome
        seen.append((limits.memory_mb, limits.swap_mb, outcome))
    assert seen == [
        (3891, 0, "healthy"),
        (4019, 0, "raised"),
        (4800, 0, "raised"),
        (4800, 0, "raised"),
        (5836, 0, "at_ceiling"),
        (5836, 512, "at_ceiling"),
    ]


async def test_a_runner_near_its_limit_is_looked_at_every_second(yard):
    gauges, job = await busy(yard, memory_burst=AUTOMATIC)
    looks = []
    for use in (2700, 2800):
        gauges.of(job).memory_mb = use
        await yard.wait(20)
        gauges.calls.clear()
        await yard.wait(20)
        looks.append(gauges.calls["measure"])
    assert looks == [4, 20]


@pytest.mark.parametrize(
    ("count", "free", "limit", "outcome"),
    [
        (4, 14000, 3891, "pool_empty"),
        (1, 1638, 3891, "host_floor"),
        (1, 1738, 3991, "host_floor"),
        (1, None, 3891, "unmeasured"),
    ],
)
async def test_memory_is_lent_only_where_there_is_some(yard, count, free, limit, outcome):
    gauges, job, *_ = await busy(yard, count, memory_burst=AUTOMATIC)
    gauges.sample(memory_available_mb=free)
    gauges.of(job).memory_mb = 3800
    await yard.wait(31)
    assert gauges.of(job).limits.memory_mb == limit
    assert outcome in [it.memory_outcome for it in elastic(yard, gauges)]


async def test_lent_memory_is_charged_until_its_runner_goes(yard):
    gauges, job, *_ = await busy(yard, 3, memory_burst=AUTOMATIC)
    gauges.of(job).memory_mb = 3600
    await yard.wait(6)
    fourth = yard.queue()
    await yard.wait(20)
    assert fourth.status == "queued"
    yard.github.finish(job)
    await yard.started()
    assert fourth.status == "in_progress"


async def test_a_restarted_agent_takes_on_the_loans_that_it_finds(yard):
    gauges, job = await busy(yard, cpu_burst=AUTOMATIC, memory_burst=AUTOMATIC)
    gauges.work(job, 16)
    gauges.of(job).memory_mb = 4200
    await yard.wait(3)
    assert gauges.of(job).limits == Limits(750, 5632)
    gauges.work(job, 0)
    gauges.of(job).memory_mb = 3000
    await restart_agent(yard, gauges.host)
    assert gauges.of(job).limits == Limits(187, 5632)
    assert elastic(yard, gauges)[0].lent_memory_mb == 5632 - 3891


async def test_an_engine_that_measures_nothing_is_asked_once(yard):
    gauges, _ = await busy(yard, host={"measures": False}, cpu_burst=AUTOMATIC)
    await yard.wait(600)
    assert gauges.calls == {"measure": 1}


async def test_a_jobs_peaks_are_kept_on_it(yard):
    gauges, job = await busy(yard, tmpfs={"work": {"enabled": True, "size_mb": 512}})
    for cpus, memory_mb, work in ((1.2, 900, 500), (0.1, 200, 3)):
        gauges.work(job, cpus)
        gauges.of(job).memory_mb, gauges.folders = memory_mb, Scratch(work)
        await yard.wait(15)
    yard.github.finish(job)
    await yard.wait(1)
    assert yard.jobs[job.id].peaks == Peaks(120, 900, 500)


async def test_a_runner_with_nothing_in_memory_is_never_asked_for_df(yard):
    gauges, _ = await busy(yard)
    await yard.wait(60)
    assert gauges.calls["measure"] and not gauges.calls["scratch"]
