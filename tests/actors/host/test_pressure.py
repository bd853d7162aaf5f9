"""The pressure table, row by row, through the real agent and host actors."""

import math

import pytest

from actors.config import hosts
from actors.model.frames import JoinRequest
from actors.model.host import Machine, Throttle
from tests.actors.agent.gauges import Gauges, gauged_host, restart_agent, status
from tests.yard import lost
from zoomies.sim.testbed import at_once

RESERVE = 819
NEARLY = 0.1


def rungs(yard):
    steps = [it for it in yard.events if it.kind in ("host.throttle", "host.throttle_lift")]
    return [it.details["rung"] for it in steps]


async def throttled(yard, rung=1, **fields):
    """A host on a rung, with a sample that is neither calm nor overwhelmed."""
    gauges = await gauged_host(yard, **fields)
    await yard.pool(max_runners=8)
    gauges.job = yard.queue()
    await yard.wait(130)
    gauges.sample(load=16)
    await yard.wait(120 * (rung - 1) + 0.01)
    gauges.sample(load=10)
    await yard.wait()
    assert status(yard, gauges).rung == rung
    return gauges


@pytest.mark.parametrize(("cpu", "at_once"), [(84.9, 3), (85, 1)])
async def test_from_85_percent_runners_start_one_at_a_time(yard, cpu, at_once):
    gauges = await gauged_host(yard)
    await yard.pool()
    gauges.sample(cpu_percent=cpu)
    await yard.wait()
    yard.queue(count=3)
    await yard.wait(1)
    assert len(yard.running()) == at_once
    await yard.wait(15)
    assert yard.states() == ["busy"] * 3


async def test_a_busy_host_leaves_the_others_available(yard):
    busy = await gauged_host(yard, name="busy")
    await gauged_host(yard, name="quiet")
    await yard.pool()
    busy.sample(cpu_percent=90)
    await yard.wait()
    yard.queue(count=4)
    await yard.wait(1)
    assert (len(busy.quotas()), len(yard.running())) == (1, 4)


@pytest.mark.parametrize(
    ("cpu", "lasts", "hold"), [(95, 30.01, "cpu"), (95, 30 - NEARLY, None), (94.9, 300, None)]
)
async def test_thirty_seconds_at_95_percent_hold_new_starts(yard, cpu, lasts, hold):
    gauges = await gauged_host(yard)
    await yard.pool()
    gauges.sample(cpu_percent=cpu)
    await yard.wait(11)
    gauges.sample(load=9)  # Its report puts the heartbeat off, and the hold must not wait for that.
    await yard.wait(lasts - 11)
    yard.queue()
    await yard.wait()
    assert (status(yard, gauges).hold, len(yard.running())) == (hold, 0 if hold else 1)


async def test_a_dip_below_95_percent_starts_the_thirty_seconds_again(yard):
    gauges = await gauged_host(yard)
    for cpu, lasts in ((99, 25), (94, 2), (99, 25)):
        gauges.sample(cpu_percent=cpu)
        await yard.wait(lasts)
    assert status(yard, gauges).hold is None


async def test_one_sample_and_then_silence_holds_nothing(yard):
    gauges = await gauged_host(yard)
    gauges.sample(cpu_percent=99)
    await yard.wait()
    gauges.host.link = lost
    await yard.wait(60)
    assert status(yard, gauges).hold is None


@pytest.mark.parametrize(("cpu", "runners"), [(85, 0), (84.9, 1)])
async def test_a_cpu_hold_lasts_until_it_falls_below_85_percent(yard, cpu, runners):
    gauges = await gauged_host(yard)
    await yard.pool()
    gauges.sample(cpu_percent=100)
    await yard.wait(31)
    yard.queue()
    gauges.sample(cpu_percent=cpu)
    await yard.wait()
    assert len(yard.running()) == runners


@pytest.mark.parametrize(("free", "runners"), [(RESERVE, 0), (RESERVE + 1, 1)])
async def test_memory_at_the_reserve_holds_new_starts_at_once(yard, free, runners):
    gauges = await gauged_host(yard)
    await yard.pool()
    gauges.sample(memory_available_mb=free)
    await yard.wait()
    yard.queue()
    await yard.wait()
    assert len(yard.running()) == runners
    gauges.calm()
    await yard.wait()
    assert len(yard.running()) == 1


@pytest.mark.parametrize(("free", "runners"), [(RESERVE + 2047, 0), (RESERVE + 2048, 1)])
async def test_a_runner_that_would_not_fit_in_measured_memory_waits(yard, free, runners):
    gauges = await gauged_host(yard)
    await yard.pool(resources={"memory_mb": 2048})
    gauges.sample(memory_available_mb=free)
    await yard.wait()
    yard.queue()
    await yard.wait()
    assert len(yard.running()) == runners


@pytest.mark.parametrize(("silence", "hold"), [(90 - NEARLY, "memory"), (90 + NEARLY, None)])
async def test_a_sample_counts_for_ninety_seconds(yard, silence, hold):
    gauges = await gauged_host(yard)
    gauges.sample(memory_available_mb=1)
    await yard.wait()
    gauges.host.link = lost
    await yard.wait(silence)
    assert status(yard, gauges).hold == hold
    assert (status(yard, gauges).usage is None) == (hold is None)


async def test_with_no_sample_a_host_is_placed_by_its_capacity(yard):
    gauges = await gauged_host(yard)
    await yard.pool()
    gauges.sample(cpu_percent=100)
    await yard.wait(31)
    gauges.blind()
    yard.queue(count=4)
    await yard.wait()
    assert len(yard.running()) == 4


@pytest.mark.parametrize("figure", ["cpu_percent", "load", "memory_available_mb"])
@pytest.mark.parametrize("value", [-1, math.nan, math.inf, 10**9])
async def test_a_figure_that_cannot_be_true_is_unknown(yard, figure, value):
    gauges = await gauged_host(yard)
    await yard.pool()
    gauges.sample(**{figure: value})
    await yard.wait(200)
    yard.queue(count=3)
    await yard.wait()
    found = status(yard, gauges)
    assert (getattr(found.usage, figure), found.hold, found.rung) == (None, None, 0)
    assert len(yard.running()) == 3


@pytest.mark.parametrize(
    ("figures", "cause"),
    [
        ({"load": 16}, "load average"),
        ({"load": 15.99}, None),
        ({"memory_available_mb": RESERVE}, "available memory"),
        ({"memory_available_mb": RESERVE + 1}, None),
        ({"load": 20, "lent_load": 5}, None),
    ],
)
async def test_an_overwhelming_sample_throttles_at_once(yard, figures, cause):
    gauges = await gauged_host(yard)
    gauges.sample(**figures)
    await yard.wait()
    audited = [it.details for it in yard.audited("host.throttle")]
    assert audited == ([{"host": "host", "rung": 1}] if cause else [])
    assert not cause or cause in status(yard, gauges).throttle_reason


@pytest.mark.parametrize(
    ("limits", "lasts", "rung"), [(False, 30.01, 1), (False, 30 - NEARLY, 0), (True, 600, 0)]
)
async def test_saturated_cpu_throttles_only_beside_an_unlimited_runner(yard, limits, lasts, rung):
    await yard.set(scheduler__default_runner_limits=limits)
    gauges = await gauged_host(yard)
    await yard.pool()
    yard.queue()
    await yard.started()
    gauges.sample(cpu_percent=95)
    await yard.wait(lasts)
    assert status(yard, gauges).rung == rung
    assert not gauges.calls["limit"]


async def test_it_climbs_every_two_minutes_and_takes_cpu_down_to_half(yard):
    gauges = await throttled(yard)
    gauges.sample(load=16)
    seen = []
    for seconds in (120 - NEARLY, 2 * NEARLY, 120 - 2 * NEARLY, 2 * NEARLY, 1000):
        await yard.wait(seconds)
        seen.append((status(yard, gauges).rung, *gauges.quotas()))
    assert seen == [(1, 141), (2, 94), (2, 94), (3, 94), (3, 94)]
    assert gauges.of(gauges.job).limits.memory_mb == 3891
    assert status(yard, gauges).throttle_reason == (
        "throttled to 1 of 4 slots (step 3 of 3) because its load average reached twice its CPUs; "
        "running jobs with a CPU limit get 50% of it; it comes down a step after each 5m of calm"
    )


@pytest.mark.parametrize(
    ("capacity", "rung", "slots"), [(4, 1, 3), (4, 2, 2), (4, 3, 1), (2, 1, 1), (1, 3, 1)]
)
async def test_each_rung_takes_a_quarter_of_the_slots_but_never_all(yard, capacity, rung, slots):
    gauges = await throttled(yard, rung, capacity=capacity)
    yard.queue(count=5)
    await yard.wait(20)
    assert len(yard.running()) == slots
    assert yard.fleet.snapshot.hosts[gauges.host.id].capacity == capacity


async def test_each_five_minutes_of_calm_give_a_rung_back(yard):
    gauges = await throttled(yard, 3)
    gauges.sample(cpu_percent=84.9, load=7.99, memory_available_mb=RESERVE + 1)
    await yard.wait(NEARLY)
    seen = []
    for seconds in (300 - 2 * NEARLY, 2 * NEARLY) * 3:
        await yard.wait(seconds)
        seen.append((status(yard, gauges).rung, *gauges.quotas()))
    assert seen == [(3, 94), (2, 94), (2, 94), (1, 141), (1, 141), (0, 187)]
    assert rungs(yard) == [1, 2, 3, 2, 1, 0]
    assert len(yard.audited("host.throttle_lift")) == 3
    assert await yard.bed.store.documents(Throttle) == []


@pytest.mark.parametrize("figures", [{"cpu_percent": 85}, {"load": 8}, {"cpu_percent": None}])
async def test_a_sample_that_is_neither_keeps_the_rung_and_breaks_the_streak(yard, figures):
    gauges = await throttled(yard)
    gauges.calm()
    await yard.wait(290)
    gauges.sample(**figures)
    await yard.wait(2)
    gauges.calm()
    await yard.wait(300 - NEARLY)
    assert status(yard, gauges).rung == 1
    await yard.wait(2 * NEARLY)
    assert status(yard, gauges).rung == 0


@pytest.mark.parametrize("silent", [False, True])
async def test_ten_minutes_with_no_sample_lift_the_whole_throttle(yard, silent):
    gauges = await throttled(yard, 2)
    if silent:
        gauges.host.link = lost
    gauges.blind()
    await yard.wait(600 - NEARLY)
    assert status(yard, gauges).rung == 2
    await yard.wait(2 * NEARLY)
    assert (rungs(yard), gauges.quotas()) == ([1, 2, 0], [187])


@pytest.mark.parametrize(
    ("patch", "rung"),
    [({"capacity": 3}, 0), ({"reserve_cpus": 1}, 0), ({"cordoned": True}, 2)],
)
async def test_new_figures_clear_a_throttle_and_a_cordon_does_not(yard, patch, rung):
    gauges = await throttled(yard, 2)
    await yard.edit(hosts.edit, "host", patch)
    assert (status(yard, gauges).rung, gauges.quotas()) == (rung, [94 if rung else 187])


async def test_a_rejoin_clears_a_throttle(yard):
    async def join(**known):
        _, token = await yard.edit(hosts.create_join_token, {})
        machine = Machine(cpus=8, memory_mb=16384)
        return await yard.edit(
            hosts.join, JoinRequest(token=token, name="host", machine=machine, **known)
        )

    joined = await join()
    gauges = Gauges(yard.bed.boot(yard.fleet.snapshot.hosts[joined.host_id], 5))
    gauges.sample(load=16)
    await yard.wait(1)
    await join(agent_token=joined.agent_token)
    assert rungs(yard) == [1, 0]


async def test_a_premature_clear_is_answered_by_the_next_heartbeat(yard):
    gauges = await throttled(yard, 2)
    gauges.sample(load=20)
    await yard.edit(hosts.edit, "host", {"capacity": 3})
    await yard.wait(29)
    assert status(yard, gauges).rung == 0
    await yard.wait(2)
    assert status(yard, gauges).rung == 1


async def test_switching_throttling_off_lifts_it_and_keeps_the_holds(yard):
    gauges = await throttled(yard)
    await yard.set(scheduler__host_throttling=False)
    gauges.sample(memory_available_mb=1)
    await yard.wait(200)
    found = status(yard, gauges)
    assert (found.rung, found.hold, gauges.quotas()) == (0, "memory", [187])


@pytest.mark.parametrize(("minimum", "quota"), [(1.5, 150), (0.5, 94)])
async def test_a_throttle_stops_at_the_hosts_minimum(yard, minimum, quota):
    gauges = await throttled(yard, 2, runner_profile={"minimum": {"cpus": minimum}})
    assert gauges.quotas() == [quota]


async def test_a_new_runner_keeps_its_cpu_for_the_grace(yard):
    gauges = await throttled(yard)
    yard.queue()
    await yard.wait(120 - NEARLY)
    assert gauges.quotas() == [141, 187]
    await yard.wait(2 * NEARLY)
    assert gauges.quotas() == [141, 141]


async def test_a_host_of_processes_loses_slots_only(yard):
    gauges = await gauged_host(yard, machine={"backends": ("process",), "enforces": ()})
    gauges.sample(load=16)
    await yard.wait()
    assert "not slowed" in status(yard, gauges).throttle_reason


async def test_the_rung_survives_a_controller_restart(yard):
    gauges = await throttled(yard, 2)
    await yard.restart(down=5)
    await yard.wait(400)
    assert (status(yard, gauges).rung, gauges.quotas(), rungs(yard)) == (2, [94], [1, 2])


async def test_a_quota_is_restored_by_an_agent_that_did_not_lower_it(yard):
    gauges = await throttled(yard, measures=False)
    await restart_agent(yard, gauges.host)
    assert gauges.quotas() == [141]
    gauges.calm()
    await yard.wait(301)
    assert gauges.quotas() == [187]


async def test_an_agent_that_is_cut_off_restores_quotas_until_it_is_answered(yard):
    gauges = await throttled(yard, measures=False)
    gauges.host.link = lost
    await yard.wait(90)
    assert gauges.quotas() == [141]
    await yard.wait(10)
    assert gauges.quotas() == [187]
    gauges.host.link = at_once
    await yard.wait(30)
    assert gauges.quotas() == [141]


async def test_waiting_on_the_disk_is_timed_from_20_percent_until_below_10(yard):
    gauges, waiting = await gauged_host(yard), []
    for percent in (19.9, 20, 10, 9.9):
        gauges.sample(iowait_percent=percent)
        await yard.wait(1)
        waiting.append(status(yard, gauges).findings.disk_waits_since)
    assert waiting == [None, waiting[1], waiting[1], None]
    assert waiting[1]
