import heapq
from dataclasses import replace
from random import Random
from statistics import fmean

import pytest

from tests.zoomies.sim.replays import Played, fleet, host, job, pool
from zoomies.sim.replay import Options, replay
from zoomies.sim.trace import read_trace


def test_jobs_wait_for_a_start_and_then_for_each_other():
    played = Played(fleet(), job(), job(), job(10))
    summary = played.summary
    assert played.waits == [5, 5, 60]
    assert summary["jobs"] == {"total": 3, "ran": 3, "skipped": 0, "lost": 0, "unserved": 0}
    assert summary["wait_s"] == {"mean": 23.333, "p50": 5, "p95": 60, "p99": 60, "max": 60}
    assert (summary["runner_starts"], summary["simulated_s"]) == (3, 130)
    assert summary["hosts"] == [{"name": "box", "slots": 2, "jobs": 3, "utilisation": 0.6923}]
    assert summary["timing"]["placement_s"] > 0
    assert played.times("runner.create") == [0, 0, 65]
    assert played.times("job.complete") == [65, 65, 130]


def test_the_reasons_are_the_controllers_and_add_up_to_the_waits():
    played = Played(fleet(pools=[pool(max_runners=1)]), job(0, 600), job(100))
    first, *_ = reasons = played.outcome.reasons
    assert "at its maximum of 1 runner" in first.sentence
    assert sum(it.seconds for it in reasons) == pytest.approx(sum(played.waits))


def test_latency_delays_the_webhook_and_the_registration():
    assert Played(fleet(github_latency="1s", runner_start="10s"), job(7)).waits == [12]


def test_a_warm_runner_takes_a_job_at_once():
    assert Played(fleet(pools=[pool(min_runners=1)]), job(100)).waits == [0]


def test_jobs_that_nothing_can_run_are_counted_by_their_labels_and_do_not_prolong_the_run():
    pools = [pool(), pool("huge", resources={"cpus": 999})]
    odd = [job(labels=("gpu", "x")), job(labels=("gpu", "x")), job(labels=("huge",))]
    summary = Played(fleet(pools=pools), job(), *odd).summary
    assert (summary["jobs"]["unserved"], summary["simulated_s"]) == (3, 65)
    assert [(it["labels"], it["jobs"], it["why"][:7]) for it in summary["unserved"]] == [
        (["gpu", "x"], 2, "no pool"),
        (["huge"], 1, "no host"),
    ]


def test_a_job_kept_out_by_another_pools_warm_runners_is_unserved_and_no_violation():
    file = fleet(pools=[pool(), pool("warm", min_runners=2)])
    assert Played(file, job(60)).summary["jobs"]["unserved"] == 1


def test_github_cancels_a_job_after_a_day_in_the_queue():
    played = Played(fleet([host(capacity=1)]), job(0, 86500), job(1))
    assert played.waits == [5, None]


def test_repositories_of_any_owner_and_spelling_stay_apart():
    names = ["a/app", "b/app", "", "no owner?", "..", "A/APP"]
    file = fleet([host(capacity=9)], [pool(repository_scale_up_limit=1)])
    assert Played(file, *(job(repository=it) for it in names[:2] + names[3:])).waits[:4] == [5] * 4
    assert Played(file, job(repository=names[0]), job(repository=names[-1])).waits == [5, 70]


def test_an_empty_trace_is_an_empty_result():
    assert Played(fleet()).summary["wait_s"]["max"] == 0


def ideal_mean_wait(jobs, slots, start):
    free, waits = [0.0] * slots, []
    for it in sorted(jobs, key=lambda it: it["arrives"]):
        begins = max(heapq.heappop(free), it["arrives"]) + start
        waits.append(begins - it["arrives"])
        heapq.heappush(free, begins + it["duration"])
    return fmean(waits)


@pytest.mark.parametrize("load", [0.3, 0.9, 1.5])
@pytest.mark.parametrize(
    "file",
    [fleet([host(count=3)]), fleet([host(capacity=20)], [pool(max_runners=6)])],
    ids=["slots", "maximum"],
)
def test_the_mean_wait_is_that_of_an_ideal_queue(file, load):
    random, jobs, clock = Random(1), [], 0.0
    for _ in range(200):
        clock += random.expovariate(load * 6 / 65)
        jobs.append(job(clock, 1 + random.expovariate(1 / 60)))
    mean = Played(file, *jobs).summary["wait_s"]["mean"]
    assert mean == pytest.approx(ideal_mean_wait(jobs, 6, 5), rel=0.01)


@pytest.mark.parametrize(
    "name",
    [
        "bitcoin-core.csv",
        "kata-nightly.csv",
        "raw/rest-jobs.json",
        "raw/gh-api-paginate.jsonl",
        "raw/gh-run-view.json",
    ],
)
def test_the_first_day_of_a_real_history_replays_under_chaos(shared, name):
    whole = read_trace(shared / "traces" / name)
    day = replace(whole, jobs=[it for it in whole.jobs if it.arrives < 86400])
    labels = ["ubuntu-24.04", "ubuntu-22.04", "s390x", "s390x-large"]
    file = fleet([host(count=2, capacity=8)], [pool(labels=labels)])
    outcome = replay(file, day, Options(chaos=True))
    assert not outcome.violations
    assert outcome.jobs["ran"] + outcome.jobs["lost"] == len(day.jobs)
