"""A host actor and its agent agree in the end, whatever happens to the frames or to either."""

from collections import Counter
from random import Random

import pytest
import trio

from actors.config import pools
from actors.installation.messages import Deregister
from actors.model.frames import NO_STAMP, Launch, Report, Workload
from actors.model.ports.machine import EngineError, Scratch
from actors.model.runner import Allocation
from tests.actors.agent.gauges import gauged_host, restart_agent, status
from tests.yard import lost, run_in_yard
from transport.link import codec
from zoomies.sim.testbed import at_once


def count_starts(host):
    """Each config that the host's engine is asked to start."""
    starts, start = Counter(), host.engine.start

    async def counted(launch):
        starts[launch.jit_config] += 1
        return await start(launch)

    host.engine.start = counted
    return starts


def health(yard, host):
    return yard.fleet.board.hosts[host.id].health


@pytest.mark.parametrize("seed", range(12))
def test_every_job_runs_over_a_link_that_loses_delays_and_repeats(seed):
    random = Random(seed)

    def fate():
        return tuple(random.choice((0, 0.5, 4, 25)) for _ in range(random.choice((0, 1, 1, 2, 3))))

    async def play(yard):
        host = await yard.host()
        await yard.pool(idle_timeout="1m", max_runners=6)
        host.link, starts, jobs = fate, count_starts(host), []
        for step in range(120):
            if step < 20:
                jobs.append(yard.queue())
            if step % 7 == 3 and step < 40:
                await restart_agent(yard, host)
            if step == 60:
                host.link = at_once
            await yard.wait(random.uniform(1, 15))
            for job in jobs:
                if job.status == "in_progress" and random.random() < 0.5:
                    yard.github.finish(job)
        await yard.wait(700)
        assert {job.conclusion for job in jobs} == {"success"}
        assert set(starts.values()) == {1}
        yard.assert_nothing_left()

    run_in_yard(play, seed)


async def test_orders_that_come_again_after_a_runner_has_gone_start_nothing(yard):
    host = await yard.host()
    await yard.pool()
    starts, host.link = count_starts(host), lambda: (0, 20)
    job = yard.queue()
    await yard.started()
    yard.github.finish(job)
    await yard.wait(60)
    assert list(starts.values()) == [1]


async def test_a_config_sent_to_an_agent_that_then_restarts_is_replaced_not_resent(yard):
    host = await yard.host()
    await yard.pool()
    starts, host.link = count_starts(host), lost
    job = yard.queue()
    await yard.wait(1)
    (first,) = yard.live()
    host.link = at_once
    await restart_agent(yard, host)
    assert (job.status, len(starts)) == ("in_progress", 1)
    assert job.runner.name != first.name


async def test_a_restarted_agent_adopts_its_runners_and_sees_them_end(yard):
    host = await yard.host()
    await yard.pool(min_runners=2)
    job = yard.queue()
    await yard.started()
    before = yard.running()
    await restart_agent(yard, host)
    assert (yard.running(), yard.states()) == (before, ["busy", "idle"])
    yard.github.finish(job)
    await yard.wait(20)
    assert job.runner.name not in yard.running()
    assert not yard.audited("runner.failed")


async def test_an_agent_whose_engine_is_silent_does_not_say_that_runners_are_gone(yard):
    host = await yard.host()
    await yard.pool()
    yard.queue()
    await yard.started()

    adopt, refusals = host.engine.adopt, [EngineError("no answer")] * 7

    async def silent_at_first():
        if refusals:
            raise refusals.pop()
        return await adopt()

    host.engine.adopt = silent_at_first
    await restart_agent(yard, host)
    await yard.wait(100)
    assert (yard.states(), health(yard, host)) == (["busy"], "healthy")


@pytest.mark.parametrize("restart", [False, True])
async def test_silence_is_counted_from_the_last_report_or_the_controllers_start(yard, restart):
    host = await yard.host()
    await yard.pool()
    job = yard.queue()
    await yard.started()
    host.link, seen = lost, []
    if restart:
        await yard.restart(down=3600)
    for seconds in (89.9, 0.2, 209.8, 0.2):
        await yard.wait(seconds)
        seen.append((health(yard, host), *yard.states()))
    assert seen == [
        ("unknown" if restart else "healthy", "busy"),
        ("unhealthy", "busy"),
        ("unhealthy", "busy"),
        ("gone",),
    ]
    assert yard.jobs[job.id].fault == "runner_lost"


async def test_a_stray_with_a_job_finishes_it_and_one_without_is_stopped(yard):
    host = await yard.host(capacity=2)
    await yard.pool(min_runners=2)
    job = yard.queue()
    await yard.started()
    host.link = lost
    await yard.wait(301)
    host.link = at_once
    await yard.wait(40)
    assert job.status == "in_progress"
    assert yard.fleet.board.hosts[host.id].strays == 1
    assert (len(yard.running()), yard.states()) == (2, ["idle"])
    yard.github.finish(job)
    await yard.wait(10)
    assert yard.states() == ["idle", "idle"]


async def test_a_stray_that_is_not_named_like_ours_is_stopped_and_not_deregistered(yard):
    host = await yard.host()
    workload = Workload("run_1", "theirs-1", "pool_1", yard.installation.id, "docker", Allocation())
    host.engine.started = lambda runner: None
    await host.engine.start(Launch(workload, ""))
    told = []
    yard.fleet.world.addresses[yard.installation.id].actor.receive = told.append
    await restart_agent(yard, host)
    assert not yard.running()
    assert not [it for it in told if isinstance(it, Deregister)]


async def test_a_stop_that_comes_too_late_to_cancel_a_start_still_stops_the_runner(yard):
    host = await yard.host()
    await yard.pool()
    start, host.engine.start_delay = host.engine.start, 600

    async def stubborn(launch):
        with trio.CancelScope(shield=True):
            await trio.sleep(3)
        return await start(launch)

    host.engine.start = stubborn
    job = yard.queue()
    await yard.wait(1)
    yard.github.finish(job)
    await yard.fleet.remove_runner(yard.live()[0], "test", force=True)
    await yard.wait(3)
    yard.assert_nothing_left()


async def test_an_agent_of_another_protocol_takes_no_runner_until_it_matches(yard):
    host = await yard.host()
    await yard.pool()
    host.link = lost
    await yard.restart()
    yard.fleet.report(host.id, Report("", 0, NO_STAMP, protocol=99))
    yard.queue()
    await yard.wait(1)
    assert (health(yard, host), yard.live()) == ("incompatible", [])
    host.link = at_once
    await yard.wait(40)
    assert yard.states() == ["busy"]


async def test_a_controller_that_an_agent_has_left_behind_does_not_pester_it(yard):
    host = await yard.host()
    frames = Counter()
    host.link = lambda: frames.update(["sent"]) or (1,)
    yard.fleet.world.epoch -= 1
    await yard.wait(60)
    assert frames["sent"] <= 2


async def test_a_heartbeat_that_changes_nothing_wakes_nobody(yard):
    gauges = await gauged_host(yard, measures=False)
    await yard.pool()
    yard.queue()
    await yard.wait(100)
    woken, frames = [], []
    yard.fleet.world.addresses["placement"].actor.receive = woken.append
    gauges.host.link = lambda: frames.append(1) or (0,)
    for step in range(150):
        gauges.sample(cpu_percent=step % 80, memory_available_mb=14745 + step % 50)
        await yard.wait(2)
    assert (woken, len(frames)) == ([], 10)


async def test_images_are_prewarmed_and_a_failure_carries_the_engines_words(yard):
    host = await yard.host()

    async def prewarm(order, on_progress):
        if order.image == "missing":
            raise EngineError("no such image")
        return order.image

    host.engine.prewarm = prewarm
    await yard.pool("good", image="there")
    await yard.pool("bad", image="missing")
    await yard.pool("elsewhere", image="unused", host_selector={"gpu": "true"})
    await yard.wait(31)
    states = {it.image: (it.state, it.error) for it in yard.fleet.board.hosts[host.id].images}
    assert states == {"there": ("ready", ""), "missing": ("failed", "no such image")}


async def test_a_tag_that_has_moved_retires_idle_runners_and_not_busy_ones(yard):
    host = await yard.host()
    await yard.pool(min_runners=2)
    job = yard.queue()
    await yard.wait(40)
    before, start = set(yard.running()), host.engine.start

    async def newer(what, *rest):
        if not rest:
            await start(what)
        return "sha256:new"

    host.engine.prewarm = host.engine.start = newer
    await yard.wait(3700)
    assert before & set(yard.running()) == {job.runner.name}
    assert yard.states() == ["busy", "idle"]


async def test_a_live_runners_log_comes_from_its_agent(yard):
    await yard.host()
    await yard.pool(min_runners=1)
    await yard.started()
    assert (await yard.fleet.runner_log(yard.live()[0])).endswith("Listening for Jobs")


async def test_real_frames_survive_the_codec(yard):
    frames, send, report = [], yard.bed.send, yard.fleet.report
    yard.bed.send = lambda id, orders: frames.append(orders) or send(id, orders)
    yard.fleet.report = lambda id, it: frames.append(it) or report(id, it)
    gauges = await gauged_host(yard, capacity=2)
    automatic, folders = {"mode": "automatic"}, {"work": {"enabled": True}}
    await yard.pool(docker_mode="dind", cpu_burst=automatic, memory_burst=automatic, tmpfs=folders)
    job = yard.queue()
    await yard.started()
    gauges.work(job, 16)
    gauges.of(job).memory_mb, gauges.folders = 3800, Scratch(5)
    await yard.wait(130)
    gauges.sample(memory_available_mb=5)
    await yard.wait(5)
    assert status(yard, gauges).rung
    await yard.edit(pools.edit, "ci", {"image": "other"})
    yard.github.finish(job)
    await yard.wait(5)
    for frame in frames:
        if isinstance(frame, Report):
            assert codec.decode_report(codec.encode_report(frame)) == frame
        else:
            assert codec.decode_orders(codec.encode_orders(frame)) == frame
    assert any(it.prewarm[0].round > 10**12 for it in frames if getattr(it, "prewarm", ()))
    assert any(it.usage.lent_cpu_percent for it in frames if getattr(it, "usage", None))
