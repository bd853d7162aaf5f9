"""Each fault does what its name says, and the fleet recovers: `Played` fails on a violation."""

import pytest

from actors.runtime import Stage
from tests.zoomies.sim.replays import Played, fault, fleet, host, job, pool


@pytest.mark.parametrize(
    "stopper",
    [
        fault("github_down"),
        fault("controller_crash"),
        fault("bad_image", pool="CI"),
        fault("host_silent", host="box"),
        fault("agent_restart", host="box"),
        fault("host_crash", host="box"),
        fault("partition", loses="orders"),
        fault("partition", host="box", loses="reports"),
        fault("github_errors", rate=1),
        fault("commit_failure", rate=1),
        fault("host_load", host="box", memory_available_mb=10),
    ],
    ids=lambda it: it["kind"],
)
def test_a_job_that_arrives_in_an_outage_runs_after_it(stopper):
    (wait,) = Played(fleet(faults=[stopper]), job(200)).waits
    assert 400 <= wait <= 400 + 310


def test_a_broken_image_is_tried_ever_less_often():
    played = Played(fleet(faults=[fault("bad_image", lasts="2m", pool="ci")]), job())
    assert played.times("runner.failed") == [5, 20, 45, 90]


def test_polling_finds_a_job_whose_webhook_is_lost_even_in_a_repository_never_seen():
    file = fleet(faults=[fault("webhook_loss", lasts="1h", rate=1)])
    played = Played(file, job(1), job(100, repository="new/thing"))
    assert played.waits == [34, 25]
    assert len(played.times("job.complete")) == 2


@pytest.mark.parametrize("kind", ["host_silent", "agent_restart"])
def test_a_job_outlives_the_silence_of_its_host(kind):
    played = Played(fleet(faults=[fault(kind, "20s", host="box")]), job(0, 1000))
    assert played.summary["jobs"]["ran"] == 1
    (given_up,) = played.times("runner.failed")
    assert 305 <= given_up <= 320


def test_a_job_dies_with_its_host():
    played = Played(fleet(faults=[fault("host_crash", "20s", "1m", host="box")]), job(), job(200))
    assert [it.end for it in played.outcome.visits] == ["lost", "done"]


def test_a_controller_crash_loses_what_was_not_committed_and_no_running_job():
    faults = [
        fault("slow_store", "90s", "1m", delay="20s"),
        fault("controller_crash", "101s", "0s"),
    ]
    played = Played(fleet(faults=faults), job(0, 500), job(100))
    assert played.times("runner.create") == [0, 101]
    assert played.summary["jobs"]["ran"] == 2


def test_overlapping_faults_last_until_the_later_one_ends():
    faults = [fault("controller_crash"), fault("controller_crash", "1m", "1m")]
    assert Played(fleet(faults=faults), job(200)).waits == [405]


@pytest.mark.parametrize(
    ("target", "name"),
    [({"actor": it}, it) for it in ("config", "scheduler", "placement")]
    + [({"actor": "installation"}, "ins_"), ({"pool": "ci"}, "pool_"), ({"host": "box"}, "host_")],
)
def test_any_one_actor_can_be_crashed(monkeypatch, target, name):
    crashed, crash = [], Stage.crashed

    def noted(stage, address, error):
        crashed.append(address.name[: len(name)])
        crash(stage, address, error)

    monkeypatch.setattr(Stage, "crashed", noted)
    played = Played(fleet(faults=[fault("actor_crash", "2s", "0s", **target)]), job(), job(30))
    assert (crashed, played.waits) == ([name], [5, 5])


@pytest.mark.parametrize("wire", ["link", "webhooks", "github"])
def test_a_flaky_wire_delays_jobs_and_loses_none(wire):
    file = fleet([host(capacity=20)], faults=[fault("flaky_wire", wire=wire, rate=1, delay="20s")])
    played = Played(file, *(job(7 + 40 * it, 20) for it in range(10)))
    assert played.summary["jobs"]["ran"] == 10
    assert played.summary["wait_s"]["mean"] > 6


def test_rate_limits_spread_a_burst():
    hosts, burst = [host(count=8, capacity=25)], [job(1)] * 200
    pools = [pool(max_runners=200)]
    assert max(Played(fleet(hosts, pools), *burst).waits) == 5
    assert sorted(Played(fleet(hosts, pools, github_limits=True), *burst).waits)[179:181] == [5, 65]
    limited = fleet(hosts, pools, [fault("rate_limit", rate=0.5)])
    assert Played(limited, *burst).waits.count(5) == 90
