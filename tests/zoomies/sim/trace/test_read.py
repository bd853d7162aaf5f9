import json
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.model.errors import Invalid
from zoomies.sim.trace import Trace, TraceJob, read_trace
from zoomies.sim.trace import read as read_module

HEADER = "job_id,run_id,repository,workflow,job_name,labels,created_at,started_at,completed_at"
CLEAN = f"""{HEADER},conclusion,peak_cpus,peak_memory_mb
56098024176,9,a/b,CI,lint é,x64,2025-01-02T03:00:00Z,2025-01-02T03:00:05Z,2025-01-02T03:01:05Z,\
failure,1.5,4096
12,9,a/b,CI,test,,2025-01-02T03:00:30Z,2025-01-02T03:00:30Z,2025-01-02T03:00:40Z,success,,
"""
BEGAN = datetime(2025, 1, 2, 3, tzinfo=UTC).timestamp()
LINT = TraceJob(56098024176, 9, "a/b", "CI", "lint é", ("x64",), 0.0, 60.0, "failure", 1.5, 4096)
EXPECTED = Trace([LINT, TraceJob(12, 9, "a/b", "CI", "test", (), 30.0, 10.0)], 0, BEGAN)
TOP, FIRST, SECOND = CLEAN.splitlines()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "trace"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trace(path)

    return read


def at(second):
    return "" if second is None else f"2025-01-02T03:00:{second:02}Z"


def table(*rows):
    lines = (f"{id},{at(a)},{at(b)},{at(c)},{end}\n" for id, a, b, c, end in rows)
    return "job_id,created_at,started_at,completed_at,conclusion\n" + "".join(lines)


SAVED = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "padding": CLEAN.replace(",", " , "),
    "title and empty rows": f"Jobs by workflow,,\n\n{TOP}\n,,,\n{FIRST}\n\n{SECOND}\n,,,\n",
    "unsorted": f"{TOP}\n{SECOND}\n{FIRST}",
    "extra column": f"note,{TOP},\nx,{FIRST},\n,{SECOND},\n",
    "headings": CLEAN.replace(TOP, TOP.replace("_", " ").title()),
    "joined files": f"{TOP}\n{FIRST}\n\ufeff{TOP}\n{SECOND}\n{FIRST}\n",
    "times": CLEAN.replace("2025-01-02T03", "2025/1/2 3").replace("Z", ""),
    "zones": CLEAN.replace("T03", "T05").replace("Z", "+02:00"),
    "numbers": CLEAN.replace("56098024176,9", '"56,098,024,176",9.0').replace("4096", "4\xa0096"),
    "short row": CLEAN.replace("success,,", "Success"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_table_reads_like_a_clean_one(read, way):
    assert read(SAVED[way]) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2025-01-02T03:00:40Z", "01/02/2025 03:00", "line 3: completed_at '01/02.*yyyy-mm-dd"),
        ("2025-01-02T03:00:05Z", "2025-01-02", "line 2: started_at .* time of day"),
        ("56098024176", "5.6098E+10", "line 2: job_id .* rounded by a spreadsheet"),
        ("4096", "4.096", "line 2: peak_memory_mb '4.096' could be thousands"),
        ("1.5", "-1", "line 2: peak_cpus '-1' is not a number from 0"),
        ("lint é", "lint, é", "line 2: .* has 13 cells.*double quotes"),
        (SECOND, "12,9,a/b", "line 3: .* has 3 cells"),
        ("test", '"test', "line 3 is not CSV"),
        ("completed_at", "end", "line 1: the header has no completed_at"),
        ("labels", "lables", "line 1: the column 'lables' is nearly labels"),
        ("workflow", "Labels", "line 1: two columns are named labels"),
        (CLEAN, "", "neither JSON nor a CSV header"),
    ],
    ids=range(12),
)
def test_a_mistake_is_named_by_its_line_and_value(read, old, new, message):
    with pytest.raises(Invalid, match=message):
        read(CLEAN.replace(old, new))


def test_lines_are_counted_through_a_title_and_a_cell_of_two_lines(read):
    with pytest.raises(Invalid, match="line 5: job_id 'x'"):
        read("Title\n" + CLEAN.replace("lint é", '"a\nb"').replace("\n12,", "\nx,"))


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1)])
def test_another_encoding_is_refused_with_the_fix(read, encoding, line):
    with pytest.raises(Invalid, match=f"line {line} is not UTF-8 text: save"):
        read(CLEAN.encode(encoding))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(Invalid, match=r"absent\.csv \(No such file"):
        read_trace(tmp_path / "absent.csv")


def test_jobs_that_used_no_runner_are_counted_as_skipped(read):
    trace = read(
        table(
            (1, 1, 2, 9, "skipped"),
            (2, 2, None, 9, "cancelled"),
            (3, 2, 3, None, ""),
            (4, 2, 5, 5, "success"),
            (5, 20, 5, 9, "success"),
            (6, None, 4, 9, "cancelled"),
        )
    )
    assert (trace.skipped, trace.began) == (5, BEGAN + 1)
    assert [(it.id, it.arrives, it.duration) for it in trace.jobs] == [(6, 3.0, 5.0)]


def test_ids_are_unique_and_only_an_exact_repeat_of_one_counts_once(read):
    unnamed, named = ("", 0, 1, 2, ""), (1, 1, 2, 3, "")
    trace = read(table(unnamed, unnamed, named, named, (1, 2, 3, 4, "")))
    assert [(it.id, it.arrives) for it in trace.jobs] == [(2, 0), (3, 0), (1, 1), (4, 2)]


def rest(id, **changes):
    return {
        "id": id,
        "run_id": 9,
        "url": f"https://ghe.example/api/v3/repos/a/b/actions/jobs/{id}",
        "workflow_name": "CI",
        "name": "=lint",
        "labels": ["linux", "a;b"],
        "created_at": at(id),
        "started_at": at(10),
        "completed_at": at(30),
        "conclusion": "success",
        "runner_name": "one",
        "steps": [{"name": "Set up job", "completed_at": at(11)}],
    } | changes


PAGES = [{"total_count": 3, "jobs": [rest(1), rest(2)]}, {"jobs": [rest(2), rest(3)]}]
REPLIES = {
    "one page": json.dumps({"jobs": [rest(3), rest(1), rest(2)]}, indent=2),
    "pages end to end": "".join(map(json.dumps, PAGES)),
    "an array of pages": json.dumps(PAGES),
    "lines": "\ufeff" + "".join(json.dumps(rest(id)) + "\r\n" for id in (1, 2, 3)),
}


@pytest.mark.parametrize("chunk", [7, 1 << 20])
@pytest.mark.parametrize("shape", REPLIES)
def test_every_shape_of_rest_reply_gives_the_same_jobs(read, shape, chunk, monkeypatch):
    monkeypatch.setattr(read_module, "CHUNK", chunk)
    jobs = [TraceJob(id, 9, "a/b", "CI", "=lint", ("linux", "a;b"), id - 1, 20) for id in (1, 2, 3)]
    assert read(REPLIES[shape]) == Trace(jobs, 0, BEGAN + 1)


def test_a_job_cancelled_in_the_queue_never_started(read):
    queued = rest(2, conclusion="cancelled", runner_name=None, steps=[])
    trace = read(json.dumps([rest(1, conclusion="cancelled"), queued]))
    assert ([it.id for it in trace.jobs], trace.skipped) == ([1], 1)


def test_a_cancelled_job_that_gh_prints_with_no_steps_never_started(read):
    job = {"conclusion": "cancelled", "startedAt": at(5), "completedAt": at(9)}
    jobs = [job | {"databaseId": 1, "steps": [{}]}, job | {"databaseId": 2, "steps": []}]
    trace = read(json.dumps({"jobs": jobs}))
    assert ([it.id for it in trace.jobs], trace.skipped) == ([1], 1)


def test_a_run_as_gh_prints_it_arrives_when_it_started(read):
    url = "https://github.com/a/b/actions/runs/9/job/1"
    done = {"databaseId": 1, "name": "lint", "startedAt": at(5), "completedAt": at(9), "url": url}
    queued = {"databaseId": 2} | dict.fromkeys(("startedAt", "completedAt"), "0001-01-01T00:00:00Z")
    trace = read(json.dumps({"name": "CI", "jobs": [done, queued]}))
    assert trace == Trace([TraceJob(1, 9, "a/b", "CI", "lint", (), 0.0, 4.0)], 1, BEGAN + 5)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (json.dumps(rest(4))[:50], "line 4 is not JSON"),
        (json.dumps(rest(4, started_at="soon")), "line 4: started_at 'soon'"),
        (json.dumps({"jobs": [rest(4), rest(5, run_id=[])]}), "job 2 of the JSON at line 4"),
        ('{"message": "Not Found"}', r"line 4: found the keys \['message'\] in place of jobs"),
        ("[" * 100_000, "line 4: the JSON is nested too deeply"),
    ],
    ids=range(5),
)
def test_bad_json_is_named_by_its_line(read, last, message, monkeypatch):
    monkeypatch.setattr(read_module, "CHUNK", 100)
    with pytest.raises(Invalid, match=message):
        read(REPLIES["lines"] + last)


@settings(max_examples=300)
@given(st.sampled_from([CLEAN, *REPLIES.values()]), st.data())
def test_a_damaged_file_is_refused_or_gives_a_sound_trace(read, sample, data):
    start, cut = data.draw(st.integers(0, len(sample))), data.draw(st.integers(0, 12))
    noise = data.draw(st.text('0123456789,;:"\n\r-.{}[]eZ \0²', max_size=4))
    with suppress(Invalid):
        jobs = read(sample[:start] + noise + sample[start + cut :]).jobs
        assert len({it.id for it in jobs}) == len(jobs)
        assert all(it.duration > 0 <= it.arrives for it in jobs)
        assert jobs == sorted(jobs, key=lambda it: it.arrives)


@pytest.mark.parametrize(
    ("name", "rows", "skipped", "first"),
    [
        ("bitcoin-core.csv", 17_002, 626, "2025-09-04 17:25:47"),
        ("kata-nightly.csv", 819, 12 + 71, "2025-11-22 00:14:52"),
        ("raw/rest-jobs.json", 4, 0, "2026-04-03 06:53:31"),
        ("raw/gh-api-paginate.jsonl", 44, 3, "2025-11-22 05:00:22"),
        ("raw/gh-run-view.json", 1, 0, "2025-06-05 13:31:03"),
    ],
)
def test_real_histories_give_their_published_counts(shared, name, rows, skipped, first):
    trace = read_trace(shared / "traces" / name)
    assert (len(trace.jobs), trace.skipped) == (rows - skipped, skipped)
    assert trace.began == datetime.fromisoformat(f"{first}Z").timestamp()
    assert all(it.repository.count("/") == 1 and it.run_id != it.id for it in trace.jobs)


def test_the_same_real_jobs_read_alike_from_json_and_csv(shared):
    def jobs(name):
        trace = read_trace(shared / "traces" / name)
        return Counter(
            (
                it.id,
                it.run_id,
                it.repository,
                it.name,
                it.labels,
                trace.began + it.arrives,
                it.duration,
            )
            for it in trace.jobs
        )

    assert jobs("raw/gh-api-paginate.jsonl") < jobs("kata-nightly.csv")
