"""GitHub answers 404 for what a credential may not see, so a 404 alone ends no job."""

import pytest

from transport.github.messages import Response
from zoomies.sim.github import StandInGitHub

DAY = 86400


@pytest.fixture
def hide_runs(monkeypatch):
    handle = StandInGitHub.handle

    def hiding(github, request):
        if "/actions/runs" in request.url or "/actions/jobs" in request.url:
            return Response(404, {}, {"message": "Not Found"})
        return handle(github, request)

    return lambda: monkeypatch.setattr(StandInGitHub, "handle", hiding)


@pytest.mark.parametrize("polling", [True, False])
async def test_a_token_that_cannot_read_runs_still_serves_every_job(yard, hide_runs, polling):
    hide_runs()
    await yard.set(github__poll_fallback=polling)
    await yard.host(capacity=1)
    await yard.pool()
    first, second = yard.queue(count=2)
    await yard.wait(1800)
    assert [yard.jobs[it.id].status for it in (first, second)] == ["in_progress", "queued"]
    yard.github.finish(first)
    await yard.wait(20)
    assert (first.conclusion, second.status) == ("success", "in_progress")


async def test_a_job_runs_on_when_its_repository_is_taken_from_the_credential(yard, hide_runs):
    await yard.host()
    await yard.pool()
    job = yard.queue()
    await yard.wait(70)
    hide_runs()
    await yard.wait(1800)
    assert (job.status, yard.states()) == ("in_progress", ["busy"])
    yard.github.finish(job)
    await yard.wait(20)
    yard.assert_nothing_left()


async def test_a_job_that_nothing_can_confirm_is_closed_once_no_run_could_last(yard, hide_runs):
    hide_runs()
    await yard.set(github__poll_interval="1h")
    job = yard.queue("theirs")
    yard.github.connect(yard.github.register("vendor", ["theirs"]).jit_config)
    await yard.wait(34 * DAY)
    assert yard.jobs[job.id].status == "in_progress"
    await yard.wait(2 * DAY)
    assert yard.jobs[job.id].conclusion == "stale"


async def test_an_idle_runner_that_github_sees_offline_gives_way_when_a_job_waits(yard):
    await yard.host(capacity=1)
    await yard.pool(min_runners=1, max_runners=1)
    await yard.started()
    (registration,) = yard.github.runners.values()
    yard.github.disconnect(registration)
    await yard.wait(700)
    assert yard.running() == [registration.name]
    job = yard.queue()
    await yard.wait(340)
    assert job.status == "in_progress"
