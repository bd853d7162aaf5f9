import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from zoomies.sim.github import ConfigRefused, StandInGitHub


def online(github, name, labels, scope=None, **callbacks):
    return github.connect(github.register(name, labels, scope).jit_config, **callbacks)


async def test_a_runner_takes_the_oldest_job_whose_labels_it_has():
    github, events = StandInGitHub(), []
    _, oldest, _ = (github.queue(labels) for labels in (["gpu"], ["LINUX", "big"], ["linux"]))
    online(github, "r", ["Linux", "big"], on_job=events.append, on_gone=events.append)
    github.finish(oldest)
    assert (events, github.runners) == ([oldest, "done"], {})


async def test_a_repositorys_runner_serves_only_that_repository():
    github = StandInGitHub()
    runner = online(github, "r", ["x"], github.repository("site").scope)
    assert github.queue(["x"], repository="app").runner is None
    assert github.queue(["x"], repository="ACME/Site").runner is runner


async def test_a_waiting_job_runs_once_approved_and_a_cancelled_one_never():
    github = StandInGitHub()
    held, dropped = github.queue(["x"], waiting=True), github.queue(["x"])
    github.cancel(dropped)
    runner = online(github, "r", ["x"])
    assert runner.job is None
    github.approve(held)
    assert runner.job is held


async def test_a_used_or_deleted_config_is_refused():
    github, events = StandInGitHub(), []
    used, deleted = online(github, "a", ["x"], on_gone=events.append), github.register("b", ["x"])
    github.delete(deleted)
    for runner in (used, deleted):
        with pytest.raises(ConfigRefused):
            github.connect(runner.jit_config)
    assert github.delete(used)
    assert events == ["deleted"]


async def test_a_runner_that_dies_fails_its_job_and_stays_busy_a_while(autojump_clock):
    github = StandInGitHub()
    github.stays_busy = 600
    runner, job = online(github, "r", ["x"]), github.queue(["x"])
    github.disconnect(runner)
    assert (job.conclusion, github.delete(runner)) == ("failure", False)
    await trio.sleep(600)
    assert not github.runners


async def test_a_watcher_may_end_the_job_that_it_hears_of():
    github, taken = StandInGitHub(), []
    github.watchers.append(lambda job: job.status == "in_progress" and github.cancel(job))
    online(github, "r", ["x"], on_job=taken.append)
    assert (github.queue(["x"]).conclusion, taken, github.runners) == ("cancelled", [], {})


async def test_only_runs_that_finished_long_ago_are_forgotten(autojump_clock):
    github = StandInGitHub()
    github.keep_finished = 60
    github.finish(github.queue(["x"], run_id=101))
    github.finish(github.queue(["x"], run_id=102))
    github.queue(["x"], run_id=102)
    await trio.sleep(60)
    github.finish(github.queue(["x"], run_id=103))
    assert (set(github.runs), len(github.jobs)) == ({102, 103}, 3)


ACTS = st.sampled_from(["queue", "connect", "finish", "disconnect", "delete"])


@given(
    st.lists(
        st.tuples(ACTS, st.sets(st.sampled_from("ab"), min_size=1), st.integers(0, 9)), min_size=10
    )
)
def test_no_job_waits_beside_an_idle_runner_that_fits(steps):
    async def play():
        github, jobs, runners = StandInGitHub(), [], []
        for number, (act, labels, pick) in enumerate(steps):
            if act == "queue":
                jobs.append(github.queue(labels, run_id=1 + pick % 2))
            elif act == "connect":
                runners.append(online(github, f"r{number}", labels))
            elif among := jobs if act == "finish" else runners:
                getattr(github, act)(among[pick % len(among)])
            idle = [set(it.labels) for it in runners if it.online and not it.busy]
            queued = [set(it.labels) for it in jobs if it.status == "queued"]
            assert not any(asked <= offered for asked in queued for offered in idle)
            running = {it for it in jobs if it.status == "in_progress"}
            assert running == {it.job for it in github.runners.values() if it.busy}

    trio.run(play)
