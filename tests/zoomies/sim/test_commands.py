import json
import os
import shlex
import subprocess
import sys

import pytest

from actors.placement.ledger import Ledger
from tests.daemon import daemon
from zoomies.cli.main import main
from zoomies.sim.trace import read_trace

__all__ = ["daemon"]

FLEET = """
[[hosts]]
name = "box"
count = 3
capacity = 2
machine = { cpus = 8, memory_mb = 16384 }

[[pools]]
name = "ci"

[[pools]]
name = "lint"
"""
ROWS = [
    f"{n},{'ci' if n % 3 else 'lint'},2025-01-01T00:{n:02}:00Z,2025-01-01T00:{n:02}:00Z,"
    f"2025-01-01T00:{n + 4:02}:00Z,{200 * n}"
    for n in range(1, 31)
]
HEADER = "job_id,labels,created_at,started_at,completed_at,peak_memory_mb"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fleet.toml").write_text(FLEET)
    (tmp_path / "jobs.csv").write_text("\n".join([HEADER, *ROWS]))

    def run(line):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        return ended.value.code, *capsys.readouterr()

    return run


def test_one_seed_gives_the_same_bytes_in_any_process_and_another_does_not(run, tmp_path):
    def play(seed, hash_seed, *more):
        words = f"simulate fleet.toml --trace jobs.csv --chaos --json --events out --seed {seed}"
        program = [sys.executable, "-c", "from zoomies.cli.main import main; main()"]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        printed = subprocess.check_output([*program, *words.split(), *more], env=environment)
        return json.loads(printed) | {"timing": None}, (tmp_path / "out").read_bytes()

    first = play(3, "1")
    assert first == play(3, "2", "--report", "page.html")
    assert first[1] != play(4, "1")[1]


def test_the_summary_is_by_pool_and_host_and_names_the_labels_that_match_no_pool(run, tmp_path):
    (tmp_path / "jobs.csv").write_text("\n".join([HEADER, ROWS[0].replace("ci", "gpu"), ROWS[1]]))
    status, out, err = run("simulate fleet.toml --trace jobs.csv --report page.html")
    assert (status, "1 ran" in out, "box-3" in out) == (0, True, True)
    assert "1 job asked for [gpu], and no pool matches" in err
    assert "<svg" in (tmp_path / "page.html").read_text()


def test_a_violation_exits_with_1_and_prints_the_command_that_reproduces_it(run, monkeypatch):
    monkeypatch.setattr(Ledger, "release", lambda ledger, runner_id: None)
    status, _, err = run("simulate fleet.toml --trace jobs.csv --seed 7 --chaos --json")
    assert (status, "violation of ledger" in err) == (1, True)
    assert run(err.split("To see it again: zoomies ")[1])[::2] == (1, err)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("simulate fleet.toml --trace none.csv", "cannot read the trace"),
        ("simulate jobs.csv --trace jobs.csv", "not valid TOML"),
        ("simulate fleet.toml --trace jobs.csv --events no/such", "cannot write no/such"),
        ("simulate fleet.toml --trace jobs.csv --report ./jobs.csv", "named twice"),
        ("plan fleet.toml --trace jobs.csv --p95-wait 90", "'90s'"),
        ("trace fetch acme", "OWNER/REPO"),
        ("trace fetch acme/app", "GITHUB_TOKEN"),
    ],
)
def test_bad_input_exits_with_2(run, monkeypatch, line, words):
    for name in ("GITHUB_TOKEN", "GH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert words in err


def test_a_mistyped_year_is_refused_at_once(run, tmp_path):
    rows = [HEADER, ROWS[0], ROWS[1].replace("2025", "2052")]
    (tmp_path / "jobs.csv").write_text("\n".join(rows))
    status, _, err = run("simulate fleet.toml --trace jobs.csv")
    assert (status, "job 2 ends more than 1000 days" in err) == (2, True)


def test_a_plan_prints_its_table_and_fails_when_no_fleet_would_do(run):
    status, out, _ = run("plan fleet.toml --trace jobs.csv --p95-wait 10s")
    assert (status, "MEETS IT" in out, out.endswith("3 of box.\n")) == (0, True, True)
    status, out, err = run("plan fleet.toml --trace jobs.csv --p95-wait 1s --json")
    assert (status, json.loads(out)["met"], "no number of hosts" in err) == (1, False, True)


async def test_a_fetched_and_an_exported_trace_both_have_the_job(daemon, tmp_path):
    await daemon.pool()
    await daemon.join()
    job = daemon.github.queue(["ci"], name="=build, all")
    await daemon.job_is(job, "in_progress")
    job.started_at -= 2  # GitHub's times are whole seconds.
    daemon.github.finish(job)
    await daemon.job_is(job, "completed")
    fetch = "fetch", "acme/app", "--api-url", daemon.github.url
    for words in (fetch, ("export",)):
        path = tmp_path / "trace.csv"
        ran = await daemon.cli("trace", *words, "-o", path, GITHUB_TOKEN=daemon.github.keys.token)
        assert ran.status == 0, ran.err
        assert [(it.id, it.name, it.labels) for it in read_trace(path).jobs] == [
            (job.id, job.name, ("ci",))
        ]
    refused = await daemon.cli("trace", *fetch, "-o", path, GITHUB_TOKEN="wrong")
    assert (refused.status, "401" in refused.err, len(read_trace(path).jobs)) == (1, True, 1)
