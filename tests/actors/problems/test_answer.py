from dataclasses import replace

import pytest

from actors.model.runner import Folders, Peaks
from actors.model.views import Board, PoolStatus, StartFailures
from actors.problems.answer import answer
from tests.actors.config.drafts import NOW, fleet, pool
from tests.zoomies.store.records import SIZE, job, runner

FAILED = {"status": "completed", "conclusion": "failure", "started_at": 110.0, "host_id": "h"}
FULL = {"folders": Folders(tmp=1000), "peaks": Peaks(tmp_mb=950)}


def asked(changes, its_runner=None, status=None):
    snapshot = fleet(pools=[pool()]).snapshot
    id = snapshot.pool("ci").id
    board = Board(pools={id: status or PoolStatus()})
    it = replace(job(1, pool_id=id, allocation=SIZE), **changes)
    return answer(it, its_runner, snapshot, board, NOW)


@pytest.mark.parametrize(
    ("changes", "code", "confidence", "fix"),
    [
        ({"status": "waiting"}, "held_by_github", "high", "Approve it"),
        (FAILED | {"fault": "oom"}, "oom", "high", "memory_mb"),
        (FAILED | {"fault": "runner_lost"}, "runner_lost", "high", "again"),
        (FAILED | FULL, "scratch_full", "medium", "tmpfs.tmp.size_mb"),
        (FAILED | {"peaks": Peaks(100, 900)}, "workflow_failed", "medium", "log at GitHub"),
        (FAILED, "workflow_failed", "low", "log at GitHub"),
        ({"status": "completed", "conclusion": "stale"}, "stale", "high", "its labels"),
    ],
)
def test_each_cause_has_its_confidence_and_its_fix(changes, code, confidence, fix):
    found = asked(changes)
    assert (found.code, found.confidence) == (code, confidence)
    assert fix in found.fix


def test_a_job_that_passed_or_ran_elsewhere_has_nothing_to_fix():
    for changes in ({"conclusion": "success"} | FULL, {"host_id": None}):
        found = asked(FAILED | changes)
        assert (found.fix, found.target) == ("", None)


def test_the_evidence_gives_the_figures():
    evidence = {it.label: it.value for it in asked(FAILED | FULL).evidence}
    assert evidence["Fullest folder"] == "/tmp: 950 MB of 1000 MB (95%)"
    assert (evidence["Granted"], evidence["Waited"]) == ("1.5 CPU, 4 GB (source: host)", "10s")
    failing = asked({}, status=PoolStatus(failures=StartFailures(2, "no such\nimage", NOW, NOW)))
    assert (failing.code, failing.target.name) == ("runners_failing", "ci")
    assert "no such image" in [it.value for it in failing.evidence]


def test_a_runner_that_an_operator_stopped_is_told_from_one_that_died():
    stopped = runner("a", forced=True, reason="its pool was deleted")
    found = asked(FAILED | {"fault": "runner_lost"}, stopped)
    assert found.summary == "Its runner was stopped: its pool was deleted."
