"""The process backend as it runs on Windows, against a stand-in for cmd.exe."""

import io
import subprocess
import sys
import zipfile

import pytest
import trio

from actors.model.frames import Download
from actors.model.runner import Exit
from tests.daemon import until
from tests.transport.engine.launches import launch
from transport.engine import accounts, processes, releases
from transport.engine.keepers import WindowsKeeper

# It knows the keeper's two lines and no others. The `run.cmd` that it calls is a shell script.
CMD = r"""#!/bin/bash
[ "$*" = '/d /c ..\keeper.cmd' ] || exit 90
mapfile -t lines < <(tr -d '\r' <../keeper.cmd)
[ "${lines[0]}" = '@call "%~dp0runner\run.cmd"' ] || exit 91
[ "${lines[1]}" = '@>"%~dp0status" echo %ERRORLEVEL%' ] || exit 92
bash run.cmd
printf '%s\r\n' $? >../status
"""
WITHOUT_POSIX = """
import os, sys, trio, psutil, aiodocker, httpx, structlog, typer, pydantic, tarfile, getpass
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios"]))
for name in "getuid geteuid getpgid getsid major sched_getaffinity".split():
    delattr(os, name)
import zoomies.cli.agent, zoomies.cli.upgrade, zoomies.cli.doctor, zoomies.agent.checks
from pathlib import Path
from actors.model.settings import AgentSettings
from transport.engine import accounts, keepers
from zoomies.agent import site, sockets
accounts.os = keepers.os = sockets.os = type("os", (), {"name": "nt", "environ": {}})
for backend in ("process", "docker"):
    machine = trio.run(site.probe_machine, AgentSettings(backend=backend), Path(sys.argv[1]))
    print(machine.backends, machine.jobs_share_account, machine.unavailable["docker"])
"""


@pytest.fixture
def windows(tmp_path, monkeypatch):
    """Gives a function that makes an engine, as a start of the agent does."""
    (cmd := tmp_path / "cmd.exe").write_text(CMD)
    cmd.chmod(0o755)
    monkeypatch.setenv("COMSPEC", str(cmd))
    monkeypatch.setenv("ZOOMIES_JOIN_TOKEN", "hush")
    monkeypatch.setattr(processes, "keeper_here", WindowsKeeper)
    monkeypatch.setattr(accounts, "jobs_share_account", lambda: True)
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packed:
        packed.writestr("run.cmd", 'eval "$JOB"')

    async def download(_, file):
        file.write_bytes(archive.getvalue())

    monkeypatch.setattr(releases, "_download", download)
    return lambda: processes.ProcessEngine("host_1", tmp_path / "work", tmp_path)


def running(job):
    return launch("process", job=job, download=Download("https://x/r.zip", "r.zip"))


async def test_a_runner_outlives_its_agent_and_its_exit_code_is_read(windows, tmp_path):
    order = running(f"env; until [ -e {tmp_path}/go ]; do sleep 0.05; done; exit 7")
    await windows().start(order)
    later, lines = windows(), []
    assert await later.adopt() == [order.workload]
    await until(lambda: later.log(order.workload.id))  # Linux hides a keeper's mark as it execs.
    with trio.move_on_after(0.3) as waiting:
        await later.follow(order.workload.id, lines.append)
    assert waiting.cancelled_caught
    (tmp_path / "go").touch()
    assert await later.follow(order.workload.id, lines.append) == Exit(7)
    assert f"ACTIONS_RUNNER_INPUT_JITCONFIG={order.jit_config}" in lines
    assert "hush" not in "".join(lines)
    await later.remove(order.workload.id)
    assert not await later.adopt()


async def test_stopping_a_runner_kills_it_though_it_ignores_interrupts(windows):
    engine, order = windows(), running("trap '' INT TERM; echo up; exec sleep 100")
    await engine.start(order)
    await until(lambda: engine.log(order.workload.id))
    with trio.fail_after(20):
        await engine.stop(order.workload.id)
        assert (await engine.follow(order.workload.id, print)).code != 0


def test_the_agent_loads_and_probes_without_what_only_posix_has(tmp_path):
    words = [sys.executable, "-c", WITHOUT_POSIX, tmp_path]
    ran = subprocess.run(words, capture_output=True, text=True)
    assert ran.stdout.startswith("('process',) True"), ran.stderr
    assert "() False a Windows host offers only the process backend" in ran.stdout, ran.stderr
