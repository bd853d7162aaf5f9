"""Keeping a WSL2 distro up, against stand-ins for Windows' commands."""

import psutil
import pytest
import trio

from tests.daemon import until
from tests.machines import succeeded
from zoomies.agent.program import keep_distro_up
from zoomies.agent.services import wsl_conf

THEIRS = "# mine\n[boot]\ncommand = service ssh start\n\n[network]\nhostname = desk\n"


def environment(machine):
    return machine.as_wsl2().env | {"ZOOMIES_STATE_DIR": str(machine.state_dir)}


async def test_ensure_sets_up_what_it_can_and_changes_nothing_the_second_time(daemon, machine):
    env, conf = environment(machine), machine.write("etc/wsl.conf", THEIRS)
    first = await daemon.cli("agent", "--wsl-ensure", **env)
    assert first.status == 0 and first.err.count("set up: ") == 5
    assert "warning: not in place" in first.err and "elevated Windows session" in first.err
    [ours] = [it for it in conf.read_text().splitlines() if it not in THEIRS.splitlines()]
    assert ours.startswith("command=service ssh start; /") and ours.endswith("--wsl-ensure")
    assert conf.with_name("wsl.conf.zoomies-bak").read_text() == THEIRS
    script = (machine.root / "mnt/c/Local/Zoomies/start-wsl.cmd").read_bytes()
    assert script.index(b"-l --running") < script.index(b"wsl.exe -d Ubuntu-24.04 --exec")
    task = r'/TN Zoomies\WslEvery5Minutes /TR "C:\Users\Ann Lee\Local\Zoomies\start-wsl.cmd"'
    assert f"schtasks.exe /Create /F {task} /SC MINUTE /MO 5" in machine.calls()

    (machine.kept / "elevated").touch()
    written = conf.read_text()
    assert (await daemon.cli("agent", "--wsl-ensure", **env)).err.count("set up: ") == 1
    assert (await daemon.cli("agent", "--wsl-ensure", **env)).err.count("in place: ") == 6
    assert conf.read_text() == written
    assert machine.calls("wsl.exe") == ["wsl.exe -d Ubuntu-24.04 --exec sleep infinity"]


async def test_the_offer_writes_nothing_until_it_is_accepted(daemon, machine, monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: False)
    env, conf = environment(machine), machine.root / "etc/wsl.conf"
    (machine.kept / "elevated").touch()
    token = (await daemon.call("POST", "/join-tokens"))["token"]
    joined = await daemon.cli("agent", "join", daemon.url, "--token", token, **env)
    assert joined.status == 0 and "left undone" in joined.err and "systemd=true" in joined.err
    checked = await daemon.cli("upgrade", "--check", "--yes", **env)
    assert "no service to start or restart" in checked.err
    assert not conf.exists() and not machine.calls("schtasks.exe /Create")

    accepted = await daemon.cli("upgrade", "--yes", **env)
    assert succeeded(accepted) and "wsl --shutdown" in accepted.err
    assert "systemd=true" in conf.read_text()
    machine.with_systemd()
    assert (await daemon.cli("upgrade", **env)).err == ""


async def test_the_session_outlives_an_agent_and_the_next_one_adopts_it(machine, monkeypatch):
    for key in ("PATH", "ZOOMIES_ROOT"):
        monkeypatch.setenv(key, machine.as_wsl2().env[key])
    async with trio.open_nursery() as agent:
        agent.start_soon(keep_distro_up, machine.state_dir, True)
        await until((machine.kept / "session.pid").exists)
        agent.cancel_scope.cancel()
    async with trio.open_nursery() as agent:
        agent.start_soon(keep_distro_up, machine.state_dir, False)
        await until(lambda: machine.calls("loginctl"))
        await until((machine.kept / r"Zoomies\WslEvery5Minutes").exists)
        agent.cancel_scope.cancel()
    assert len(machine.calls("wsl.exe")) == 1
    assert psutil.Process(machine.pid("session")).status() != psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("theirs", "both"),
    [
        ("", "ours"),
        ("a;", "a; ours"),
        ("dockerd &", "dockerd & ours"),
        ('"a; b"', '"a; b; ours"'),
        ('echo "#1"', 'echo "#1"; ours'),
        ("a # why", "a; ours # why"),
    ],
)
def test_a_boot_command_that_was_there_runs_first(theirs, both):
    assert wsl_conf.chained(theirs, "ours") == both
