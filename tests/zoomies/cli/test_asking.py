"""The commands that ask about the fleet, and those for its users and tokens."""

import io
import json
import sys

import pytest
import trio

from actors.model.errors import Invalid
from zoomies.api.reception import Reception
from zoomies.cli import overview
from zoomies.cli.why import job_id

RUN = "https://github.com/acme/app/actions/runs/12"


@pytest.mark.parametrize(
    "typed",
    [
        " 345\n",
        f"{RUN}/job/345",
        f"{RUN}/job/345?pr=7#step:2:1",
        "https://git.example/acme/app/runs/345?check_suite_focus=true",
        "https://api.github.com/repos/acme/app/actions/jobs/345",
    ],
)
def test_a_job_is_named_by_its_id_or_any_of_its_addresses(typed):
    assert job_id(typed) == 345


@pytest.mark.parametrize(
    ("typed", "words"),
    [(RUN, "a whole run"), (f"{RUN}/attempts/2", "a whole run"), ("9" * 5000, "is not a job")],
)
def test_anything_else_is_told_what_to_give(typed, words):
    with pytest.raises(Invalid, match=words):
        job_id(typed)


async def test_why_gives_the_cause_the_fix_and_the_evidence_as_plain_text(daemon):
    await daemon.pool()
    job = daemon.github.queue(["self-hosted", "gpu"], name="\x1b[2Jbuild")
    await daemon.job_is(job, "queued")
    said = await daemon.says("why", f"{RUN}/job/{job.id}")
    for words in ("no enabled pool carries", "Fix: Add a pool", "Confidence: high", "ci [ci]"):
        assert words in said
    assert "\x1b" not in said
    assert (await daemon.json("why", job.id))["code"] == "no_pool"
    unknown = await daemon.cli("why", "5")
    assert (unknown.status, "knows of no job 5" in unknown.err) == (1, True)


async def test_users_and_tokens_are_made_changed_and_deleted(daemon, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("a first password\n" * 2 + "a new password\n"))
    for name in ("ann", "bob"):
        await daemon.says("users", "create", name)
    await daemon.says("users", "edit", "ann", "--role", "admin")
    await daemon.says("users", "password", "ann")
    await daemon.says("users", "delete", "bob")
    assert [(it["name"], it["role"]) for it in await daemon.json("users", "list")] == [
        ("ann", "admin")
    ]
    reception = Reception(daemon.fleet, daemon.controller.store.listings)
    assert await reception.sign_in("ann", "a new password", "here")

    token = (await daemon.says("tokens", "create", "wall", "--ttl", "1h")).strip()
    refused = await daemon.cli("pools", "create", "--name", "ci", ZOOMIES_TOKEN=token)
    assert (refused.status, "needs the operator role" in refused.err) == (1, True)
    assert token not in await daemon.says("tokens", "list")
    await daemon.says("tokens", "delete", "wall")
    assert (await daemon.cli("status", ZOOMIES_TOKEN=token)).status == 1


async def test_a_watch_prints_each_change_once(daemon, monkeypatch):
    between = iter([lambda: None, lambda: trio.from_thread.run(daemon.pool), sys.exit])
    monkeypatch.setattr(overview, "sleep", lambda _: next(between)())
    lines = (await daemon.cli("status", "--watch", "--json")).out.splitlines()
    assert [json.loads(it)["pools"] for it in lines] == [0, 1]


async def test_diagnostics_go_to_a_file_that_only_its_owner_reads(daemon, tmp_path):
    await daemon.says("diagnostics", file := tmp_path / "out.json")
    assert json.loads(file.read_text())["status"]["installations"] == 1
    assert file.stat().st_mode & 0o777 == 0o600
    assert (await daemon.cli("diagnostics", file / "below")).status == 1


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("sca", "scaling-events"),
        ("jobs stats --gr", "--group-by"),
        ("pools edit x --dry", "--dry-run"),
    ],
)
async def test_a_shell_completes_commands_and_their_flags(daemon, line, word):
    shell = {"COMP_WORDS": f"zoomies {line}", "COMP_CWORD": str(len(line.split()))}
    ran = await daemon.cli(_ZOOMIES_COMPLETE="complete_bash", **shell)
    assert ran.out.split() == [word]
