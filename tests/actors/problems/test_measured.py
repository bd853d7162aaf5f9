"""Advice from measurements, from a container's counters to the list of problems."""

import pytest

from actors.config import pools, throttles
from actors.model.ports.machine import Scratch
from actors.problems import find_problems
from actors.problems.explanation import explain
from actors.runtime import now
from tests.actors.agent.gauges import gauged_host

MEASURED_CODES = {
    "host.throttled", "host.scratch_unmeasured", "jobs.scratch_full", "pool.tmpfs_suggested",
    "pool.daemon_share_suggested", "pool.docker_client_missing",
}  # fmt: skip
WORK = {"work": {"enabled": True, "size_mb": 1000}}


def found(yard, code):
    assert code in MEASURED_CODES
    problems = find_problems(yard.fleet.snapshot, yard.fleet.board, now())
    return next((it for it in problems if it.code == code), None)


async def run_job(yard, conclusion="success"):
    job = yard.queue()
    await yard.wait(15)
    yard.github.finish(job, conclusion)
    await yard.wait(1)
    return yard.jobs[job.id]


async def test_a_throttle_is_a_problem_until_an_operator_clears_it(yard):
    gauges = await gauged_host(yard)
    gauges.sample(load=16)
    await yard.wait(1)
    assert "throttled to 3 of 4 slots" in found(yard, "host.throttled").detail
    await yard.edit(throttles.clear, "host")
    assert not found(yard, "host.throttled")
    assert len(yard.audited("host.throttle_clear")) == 1


@pytest.mark.parametrize(
    ("used", "conclusion", "full"),
    [(900, "failure", True), (899, "failure", False), (1000, "success", False)],
)
async def test_a_failed_job_with_a_folder_at_90_percent_is_explained(yard, used, conclusion, full):
    gauges = await gauged_host(yard)
    await yard.pool(tmpfs=WORK)
    gauges.folders = Scratch(used)
    explanation = explain(await run_job(yard, conclusion))
    assert bool(explanation) == bool(found(yard, "jobs.scratch_full")) == full
    if full:
        assert (explanation.cause, explanation.confidence) == ("scratch_full", "medium")
        assert explanation.evidence == {"folder": "work", "size_mb": 1000, "used_mb": 900}
        await yard.wait(3600)
        assert not found(yard, "jobs.scratch_full")


async def test_a_host_that_can_measure_no_folder_says_why_after_two_minutes(yard):
    gauges = await gauged_host(yard)
    await yard.pool(tmpfs=WORK)
    gauges.folders = Scratch(unmeasured="the image has no df")
    yard.queue()
    await yard.wait(119)
    assert not found(yard, "host.scratch_unmeasured")
    await yard.wait(31)
    assert "has no df" in found(yard, "host.scratch_unmeasured").detail
    gauges.folders = Scratch(1)
    await yard.wait(36)
    assert not found(yard, "host.scratch_unmeasured")


@pytest.mark.parametrize(
    ("jobs", "waited", "free", "profile", "suggested"),
    [
        (3, 601, 819 + 4096, {}, True),
        (2, 601, 9000, {}, False),
        (3, 599, 9000, {}, False),
        (3, 601, 819 + 4095, {}, False),
        (3, 601, 2000, {"max_mb": 1024}, True),
        (3, 601, 9000, {"disabled": True}, False),
        (3, 6 * 3600, 9000, {}, False),
    ],
)
async def test_a_work_folder_in_memory_is_suggested(yard, jobs, waited, free, profile, suggested):
    gauges = await gauged_host(yard, runner_profile={"tmpfs": profile})
    await yard.pool()
    for _ in range(jobs):
        await run_job(yard)
    gauges.sample(iowait_percent=30, memory_available_mb=free)
    await yard.wait(waited)
    assert bool(found(yard, "pool.tmpfs_suggested")) == suggested
    await yard.edit(pools.edit, "ci", {"tmpfs": WORK})
    assert not found(yard, "pool.tmpfs_suggested")


async def building(yard, runners, seconds, cpus=32):
    """Pairs whose sidecars want every core, while their runners use a tenth of their quota."""
    gauges = await gauged_host(yard, cpus=cpus, memory_mb=32768, capacity=3)
    gauges.sample(memory_available_mb=32768)
    await yard.pool(docker_mode="dind")
    jobs = [yard.queue() for _ in range(runners)]
    await yard.started()
    for job in jobs:
        gauges.work(job, gauges.of(job).limits.cpus / 1000)
        gauges.work(job, 99, part=1)
    await yard.wait(seconds)
    return found(yard, "pool.daemon_share_suggested")


@pytest.mark.parametrize(("runners", "seconds"), [(2, 3000), (3, 500)])
async def test_a_share_is_not_suggested_on_thin_evidence(yard, runners, seconds):
    assert not await building(yard, runners, seconds)


async def test_a_squeezed_sidecar_gets_a_share_suggested_until_that_is_changed(yard):
    advice = await building(yard, 3, 700)
    assert advice.evidence["resources"] == {"daemon_cpu_share_percent": 90}
    await yard.edit(pools.edit, "ci", {"resources": {"daemon_cpu_share_percent": 70}})
    assert not found(yard, "pool.daemon_share_suggested")


async def test_a_suggested_share_stops_short_of_losing_a_runner(yard):
    advice = await building(yard, 3, 700, cpus=16)
    assert advice.evidence["resources"] == {"daemon_cpu_share_percent": 80}


async def test_a_share_that_would_cost_runners_is_only_priced(yard):
    advice = await building(yard, 3, 700, cpus=7)
    assert advice.evidence["resources"] == {}
    assert "would then hold 0 runners and not 3" in advice.fix


@pytest.mark.parametrize("cure", [{"image": "better"}, {"docker_mode": "none"}, None])
async def test_an_image_with_no_docker_client_is_a_problem_until_it_is_cured(yard, cure):
    engine, has_client = (await yard.host()).engine, False

    async def look(runner_id):
        return has_client

    engine.has_docker_client = look
    await yard.pool(docker_mode="host-socket", image="bare")
    await run_job(yard)
    assert "bare has no `docker`" in found(yard, "pool.docker_client_missing").detail
    has_client = True
    await (yard.edit(pools.edit, "ci", cure) if cure else run_job(yard))
    assert not found(yard, "pool.docker_client_missing")
