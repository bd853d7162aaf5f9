import re

import pytest

from tests.zoomies.sim.replays import Played, fault, fleet, host, job, pool
from zoomies.sim.report import render
from zoomies.sim.report.charts import charts_of, short

HOSTILE = "<script>alert(1)</script>"


def test_the_page_needs_nothing_else_and_shows_names_as_text():
    file = fleet(
        [host(HOSTILE, 1)], [pool(HOSTILE)], [fault("host_silent", "1s", "1s", host=HOSTILE)]
    )
    page = render(Played(file, job(), job(), job(labels=(HOSTILE, "x"))).outcome, HOSTILE)
    assert not re.search(r"<script|<link|\b(src|href)=|url\(|@import", page)
    assert page.count('role="img"') == 3
    assert "1 at capacity" in page
    assert "no pool matches those labels" in page


def test_a_short_burst_in_a_long_trace_shows_at_its_full_height():
    outcome = Played(fleet([host(capacity=4)]), *[job(0, 10)] * 8, job(20_000)).outcome
    queue, wait, load = charts_of(outcome)
    assert [it.up[-1][1] for it in (queue, wait, load)] == ["8", "20s", "4"]
    assert all(it.highest.startswith("M0 100V0h1V100h1") for it in (queue, wait, load))


def test_a_replay_of_nothing_still_has_a_page():
    assert "0 jobs" in render(Played(fleet()).outcome, "empty")


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "0s"), (5.04, "5s"), (59.99, "1m"), (3605, "1h"), (3900, "1h 5m"), (90000, "1d 1h")],
)
def test_a_span_has_at_most_two_units(seconds, words):
    assert short(seconds) == words
