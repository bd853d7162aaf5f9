import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.agent.runner_log import DEREGISTERED, LINES_KEPT, LONGEST_LINE, RunnerLog

STAMP = "2026-01-02 03:04:05Z: "
ONLINE, JOB = STAMP + "Listening for Jobs", STAMP + "Running job: build"
OUTDATED = "Runner version v2.300.0 is deprecated and cannot receive messages."
DELETED = "The runner registration has been deleted from the server, please re-configure."
lines = st.lists(st.text() | st.sampled_from([ONLINE, JOB, OUTDATED, DELETED]), max_size=20)
quick = settings(derandomize=True, max_examples=100, deadline=None)


def read(*lines):
    log = RunnerLog()
    for line in lines:
        log.read(line)
    return log


def beliefs(log):
    return log.came_online, log.took_job, log.doom


@pytest.mark.parametrize(
    ("line", "believed"),
    [
        (ONLINE + "\r", (True, False, "")),
        (JOB, (True, True, "")),
        (STAMP + "Job build completed with result: Failed", (True, True, "")),
        (f"[RUNNER INFO Terminal] WRITE LINE: {JOB}", (False, False, "")),
        (DELETED, (False, False, DEREGISTERED)),
    ],
)
def test_only_the_programs_own_lines_are_believed(line, believed):
    assert beliefs(read(line)) == believed


def test_a_refused_version_is_named():
    assert "(v2.300.0) as too old" in read(OUTDATED).doom


@quick
@given(lines, lines)
def test_nothing_that_a_job_prints_is_believed(before, after):
    assert beliefs(read(*before, JOB, *after)) == (True, True, "")


@quick
@given(lines)
def test_a_line_is_news_exactly_when_it_changes_a_belief(lines):
    log = RunnerLog()
    for line in lines:
        before = beliefs(log)
        assert log.read(line) == (beliefs(log) != before)


@quick
@given(lines)
def test_reading_a_log_again_changes_nothing(lines):
    assert beliefs(read(*lines, *lines)) == beliefs(read(*lines))


def test_the_tail_is_bounded_and_holds_no_nul():
    tail = read(*[f"{number}\0{'x' * 9999}" for number in range(500)]).tail.split("\n")
    assert (len(tail), tail[-1][:4]) == (LINES_KEPT, "499x")
    assert max(map(len, tail)) <= LONGEST_LINE
