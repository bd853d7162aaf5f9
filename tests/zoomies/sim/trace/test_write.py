import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.model.job import JobNews
from actors.model.runner import Peaks
from tests.zoomies.store.records import completed, job
from zoomies.sim.trace import Trace, TraceJob, read_trace, write_trace

TEXT = st.text("'=+-@\"\\;, \t\r\n1.ea", max_size=6) | st.text(max_size=6)


def written(jobs):
    file = io.StringIO(newline="")
    write_trace(file, jobs)
    return file.getvalue()


@pytest.fixture(scope="module")
def read_back(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "trace.csv"

    def read_back(jobs):
        path.write_bytes(written(jobs).encode())
        return read_trace(path)

    return read_back


def test_news_is_written_in_the_plain_columns():
    times = {"created_at": 0.0, "started_at": 5.0, "completed_at": 65.0}
    news = JobNews(1, 2, "a/b", "completed", ("x", "y"), name="a, b", conclusion="success", **times)
    assert written([news]).splitlines() == [
        "job_id,run_id,repository,workflow,job_name,labels,created_at,started_at,completed_at,"
        "conclusion",
        '1,2,a/b,,"a, b",x;y,1970-01-01T00:00:00Z,1970-01-01T00:00:05Z,1970-01-01T00:01:05Z,'
        "success",
    ]


def test_the_ledger_reads_back_with_its_peaks_and_fractions_of_a_second(read_back):
    ran = completed(1, 101.75, started_at=101.5, conclusion="failure", peaks=Peaks(125, 2048))
    expected = TraceJob(
        1, 7, "Acme/app", "CI", "lint", ("linux",), 0.0, 0.25, "failure", 1.25, 2048
    )
    assert read_back([job(2), ran]) == Trace([expected], 1, 100.0)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", "3.10", "1-2", "TRUE"])
def test_text_that_a_spreadsheet_would_run_or_convert_is_guarded(text):
    _, row = csv.reader(
        io.StringIO(written([job(1, name=text, workflow=text, labels=(text,) * 2)]))
    )
    assert row[3:6] == [f"'{text}", f"'{text}", f"'{text};'{text}"]


@settings(max_examples=300)
@given(TEXT, TEXT, st.lists(TEXT.filter(bool), max_size=3).map(tuple))
def test_any_text_reads_back_the_same(read_back, name, workflow, labels):
    ran = completed(1, 102.0, started_at=101.0, name=name, workflow=workflow, labels=labels)
    (read,) = read_back([ran]).jobs
    assert (read.name, read.workflow, read.labels) == (name, workflow, labels)
