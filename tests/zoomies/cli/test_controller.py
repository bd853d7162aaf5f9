"""The controller as a program: how it starts, what it leaves in its folder, and how it ends."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
import trio

from actors.model.errors import Conflict, Invalid
from tests.daemon import open_daemon, until
from zoomies.controller import open_controller
from zoomies.environment import settings_from
from zoomies.store import open_store

PROGRAM = [sys.executable, "-c", "from zoomies.cli.main import main; main()"]


def environment(folder, **more):
    others = {key: it for key, it in os.environ.items() if not key.startswith("ZOOMIES_")}
    return others | {"ZOOMIES_STATE_DIR": str(folder)} | more


def run(folder, *words, program=PROGRAM, **more):
    env = environment(folder, **more)
    return subprocess.run([*program, *words], env=env, capture_output=True, text=True, timeout=60)


@contextmanager
def controller(folder):
    words = [*PROGRAM, "controller", "--listen", "127.0.0.1:0", "--no-agent"]
    with subprocess.Popen(words, env=environment(folder), stderr=subprocess.PIPE, text=True) as it:
        try:
            assert "ready" in it.stderr.readline()
            yield it
        finally:
            it.kill()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly_though_a_client_is_stuck(tmp_path, stop):
    with controller(tmp_path) as process:
        port = int((tmp_path / "controller-url").read_text().rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as stuck:
            stuck.sendall(b"POST /webhooks/github HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n")
            assert run(tmp_path, "hosts", "list", "--json").stdout == "[]\n"
            process.send_signal(stop)
            assert process.wait(15) == 0
        log = process.stderr.read()
    assert "Traceback" not in log
    gone = run(tmp_path, "status")
    assert gone.returncode == 1 and "cannot reach the controller" in gone.stderr


def test_it_says_why_it_cannot_start_and_a_listing_loads_no_server(tmp_path):
    first, second, start = tmp_path / "first", tmp_path / "second", ("controller", "--no-agent")
    with controller(first):
        url = (first / "controller-url").read_text()
        taken = url.strip().removeprefix("http://")
        for ran, status, cause in (
            (run(first, *start, "--listen", taken), 1, "another controller"),
            (run(second, *start, "--listen", taken), 1, "--listen"),
            (run(second, *start, "--listen", "8080"), 2, "127.0.0.1:8080"),
            (run(second, *start, "--listen", taken, ZOOMIES_AGENT_CAPACITY="x"), 2, "CAPACITY"),
        ):
            assert (ran.returncode, len(ran.stderr.splitlines())) == (status, 1)
            assert cause in ran.stderr
        traced = [sys.executable, "-X", "importtime", *PROGRAM[1:]]
        imports = run(first, "hosts", "list", program=traced).stderr
    assert "zoomies.cli.client" in imports
    assert not [it for it in ("fastapi", "sqlalchemy", "actors.model.schema") if it in imports]


async def test_the_admin_token_is_private_and_lasts_until_its_file_is_deleted(tmp_path):
    async def start(trying=""):
        async with open_daemon(tmp_path) as it:
            reply = await it.http.get(
                "/api/v1/status", headers={"authorization": f"Bearer {trying}"}
            )
            return it.controller.token, reply.status_code

    path = tmp_path / "admin-token"
    token, _ = await start("none")
    assert (path.read_text(), path.stat().st_mode & 0o777) == (f"{token}\n", 0o600)
    assert await start(token) == (token, 200)
    path.unlink()
    fresh, status = await start(token)
    assert fresh != token and status == 401
    path.write_text("\n")
    with pytest.raises(Conflict, match="delete it"):
        async with open_controller(tmp_path, "127.0.0.1:0", agent=False):
            pass


async def test_jobs_past_their_retention_are_pruned(tmp_path):
    async with open_daemon(tmp_path) as daemon:
        await daemon.install()
        job = daemon.github.queue(["self-hosted", "ci"])
        await daemon.job_is(job, "queued")
        daemon.github.cancel(job)
        await daemon.job_is(job, "completed")
    async with open_daemon(tmp_path, settings={"retention.jobs": "1ms"}) as daemon:

        async def pruned():
            return not await daemon.items("/jobs")

        assert await until(pruned)


async def test_its_own_machine_joins_as_a_host(tmp_path):
    settings = {"agent.name": "here", "agent.docker_host": f"unix://{tmp_path}/no-engine.sock"}
    async with open_daemon(tmp_path / "state", agent=True, settings=settings) as daemon:
        await until(lambda: any(it.health == "healthy" for it in daemon.fleet.board.hosts.values()))
        (host,) = await daemon.items("/hosts")
    assert (host["name"], host["embedded"], host["backends"]) == ("here", True, [])


def test_settings_come_from_variables_and_their_short_forms():
    assert settings_from(
        {
            "ZOOMIES_GITHUB_POLL_INTERVAL": "90s",
            "ZOOMIES_AGENT_EMBEDDED": "false",
            "ZOOMIES_AGENT_LABELS": "gpu=true,zone=eu",
            "ZOOMIES_RUNNERS_ENV": '{"NO_PROXY": "a,b"}',
            "ZOOMIES_DOCKER_HOST": "unix:///short",
            "ZOOMIES_WORK_DIR": "/short",
            "ZOOMIES_AGENT_WORK_DIR": "/long",
            "ZOOMIES_AGENT_CAPACITY": "",
            "ZOOMIES_TOKEN": "no setting",
        }
    ) == {
        "github.poll_interval": "1m30s",
        "agent.embedded": False,
        "agent.labels": {"gpu": "true", "zone": "eu"},
        "runners.env": {"NO_PROXY": "a,b"},
        "agent.docker_host": "unix:///short",
        "agent.work_dir": "/long",
    }


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("ZOOMIES_GITHUB_POLL_INTERVL", "1s", "ZOOMIES_GITHUB_POLL_INTERVAL"),
        ("ZOOMIES_GITHUB_POLL_INTERVAL", "30", "'30s'"),
        ("ZOOMIES_RUNNERS_DEFAULT_MEMORY_MB", "4", "4096"),
        ("ZOOMIES_AGENT_LABELS", "gpu", "a=1"),
    ],
)
def test_a_bad_variable_is_named_with_its_fix(name, value, hint):
    with pytest.raises(Invalid, match=hint) as refusal:
        settings_from({name: value})
    assert refusal.value.field == name


def test_a_crash_is_logged_with_its_traceback_and_no_locals():
    script = (
        "import os, structlog; from zoomies import logs; logs.configure()\n"
        "try: secret = os.environ['KEPT']; 1 / 0\n"
        "except Exception: structlog.get_logger().exception('x', job='\\x1b[2J')"
    )
    log = run("unused", program=[sys.executable, "-c", script], KEPT="hunter2").stderr
    assert "ZeroDivisionError" in log and "Traceback" in log
    assert "hunter2" not in log and "\x1b" not in log


def test_a_stored_record_that_it_cannot_read_stops_it_with_the_cause(tmp_path):
    async def make():
        async with open_store(tmp_path):
            pass

    trio.run(make)
    with closing(sqlite3.connect(tmp_path / "zoomies.db")) as database, database:
        database.execute("INSERT INTO documents VALUES ('Host', 'h', 0, ?)", [b'{"id": "h"}'])
    ran = run(tmp_path, "controller", "--listen", "127.0.0.1:0", "--no-agent")
    assert (ran.returncode, "Traceback" in ran.stderr) == (1, False)
    assert "cannot read the stored Host" in ran.stderr
