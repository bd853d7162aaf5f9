"""The scenarios of tests/bench/routes.py, at a tenth of their size."""

import pytest

from actors.route import rule
from tests.bench.routes import first_backed_up, fleet, incident, overload, run, trace
from transport.github.rest import RestGitHub
from zoomies.sim.replay import Options, replay
from zoomies.sim.report import render

BOTH, LARGE = ("linux-4", "linux-16"), ("linux-16",)


def longest_wait(outcome):
    assert outcome.jobs["ran"] == outcome.jobs["total"]
    return outcome.summary()["wait_s"]["max"]


def test_an_overload_of_someone_elses_runners_spills_on_time_and_returns():
    outcome, moves = run(fleet(20, 40, ours=(), spill_waited=3, target_waited=0), overload(20, 1.5))
    assert [it["kind"] for it in moves[:2]] == ["route.spill", "route.return"]
    assert moves[0]["t"] == pytest.approx(first_backed_up(outcome, 3), abs=0.01)
    bill = outcome.summary()["routes"][0]["spills"][0]
    sent = [it for it in outcome.visits if moves[0]["t"] < it.job.arrives < moves[1]["t"]]
    assert {it.labels for it in sent} == {LARGE} and bill["jobs"] == len(sent)
    assert f"<td>{bill['extra_cpu_minutes']:,}</td>" in render(outcome, "overload")
    minutes = sum(it.job.duration for it in sent) / 60
    assert (bill["minutes"], bill["extra_cpu_minutes"]) == pytest.approx(
        (minutes, 12 * minutes), abs=0.1
    )


@pytest.mark.parametrize(
    ("ours", "rescue", "wait"), [((), False, 2710), (BOTH, True, 185), (LARGE, True, 185)]
)
def test_only_a_rescue_shortens_the_wait_of_jobs_that_are_queued_already(ours, rescue, wait):
    outcome, _ = run(fleet(50, 50, ours, rescue=rescue), incident(50, 40))
    assert longest_wait(outcome) == pytest.approx(wait, abs=1)


def test_the_replay_waits_for_a_rescue_from_a_member_that_serves_nothing():
    outcome, _ = run(fleet(0, 30, LARGE, rescue=True), trace([(0.0, 10.0)] * 25))
    assert longest_wait(outcome) == pytest.approx(185, abs=1)


def test_jobs_avoid_a_vendor_while_it_is_down():
    file = fleet(5, 5, ours=())
    small, large = file.simulation.vendors
    vendors = small.model_copy(update={"down_at": 60.0, "down_for": 3000.0}), large
    file = file.model_copy(
        update={"simulation": file.simulation.model_copy(update={"vendors": vendors})}
    )
    outcome, _ = run(file, trace((at, 10.0) for at in (0, 100, 900, 910, 3100)))
    assert [it.labels[0][6:] for it in outcome.visits] == ["4", "4", "4", "16", "4"]


@pytest.mark.parametrize("seed", range(2))
def test_chaos_breaks_no_invariant(seed):
    file = fleet(4, 10, rescue=True, spill_waited=2, waited_after="1m", return_after="5m")
    outcome, _ = run(file, overload(8, 0.5), seed=seed, chaos=True)
    assert outcome.jobs["unserved"] == 0


def broken(file, jobs):
    return {it.checker for it in replay(file, jobs, Options()).violations}


def test_a_route_that_comes_back_without_cause_is_caught(monkeypatch):
    def hasty(route, spill, dead, loads, now):
        return "drained" if loads and not loads[spill.origin].waited else None

    monkeypatch.setattr(rule, "_ending", hasty)
    assert broken(fleet(2, 2, (), spill_waited=2), trace([(0.0, 200.0)] * 4)) == {"flapping"}


def test_a_write_that_changes_nothing_is_caught(monkeypatch):
    read = RestGitHub.variable

    async def blind(*args):
        await read(*args)

    monkeypatch.setattr(RestGitHub, "variable", blind)
    assert broken(fleet(2, 2, ()), trace([(0.0, 700.0)])) == {"variables"}
