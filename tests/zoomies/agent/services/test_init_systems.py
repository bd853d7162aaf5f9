"""`agent join` and `init` under stand-ins for systemd and launchd, and under neither."""

import json
import plistlib
import re
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.daemon import until
from tests.machines import ZOOMIES, need, succeeded
from zoomies.agent.services.service import Service
from zoomies.agent.services.systemd import Systemd
from zoomies.agent.updates import helper
from zoomies.install import places
from zoomies.install.own_program import use_own_program
from zoomies.install.wheel import own_wheel


async def joining(daemon):
    token = (await daemon.call("POST", "/join-tokens"))["token"]
    return "agent", "join", daemon.url, "--token", token, "--name", "box"


def in_process(machine):
    return machine.env | {"ZOOMIES_STATE_DIR": str(machine.state_dir)}


async def test_launchd_runs_the_agent_and_a_second_join_restarts_it(daemon, machine):
    env = in_process(machine.with_launchd())
    succeeded(await daemon.cli(*await joining(daemon), **env, https_proxy="http://127.0.0.1:1"))
    plist = plistlib.loads(
        (machine.root / "Library/LaunchDaemons/zoomies-agent.plist").read_bytes()
    )
    assert plist["AbandonProcessGroup"] and plist["KeepAlive"] and plist["RunAtLoad"]
    kept = json.loads((machine.state_dir / "agent.json").read_text())
    assert kept["variables"]["https_proxy"] == "http://127.0.0.1:1"
    assert kept["settings"]["agent.backend"] == "process"

    first, words = machine.pid("zoomies-agent"), await joining(daemon)
    refused = await daemon.cli(*words[:4], "zoojoin_mistyped", **env)
    assert refused.status == 1 and psutil.Process(first).is_running()
    succeeded(await daemon.cli(*words, **env))
    assert machine.pid("zoomies-agent") != first
    assert [it["healthy"] for it in await daemon.items("/hosts")] == [True]
    checks = json.loads(succeeded(await daemon.cli("doctor", "--json", **env)))
    assert [it["outcome"] for it in checks if it["name"] in ("controller", "service")] == ["ok"] * 2

    succeeded(await daemon.cli("agent", "uninstall", **env))
    assert not list((machine.root / "Library/LaunchDaemons").iterdir())
    assert (await daemon.cli("doctor", **env)).status == 1


@pytest.mark.parametrize("fault", ["root", "disk"])
async def test_what_would_stop_the_service_is_found_before_the_token_is_spent(
    daemon, machine, monkeypatch, fault
):
    words, before = await joining(daemon), machine.with_systemd().files()
    if fault == "root":
        monkeypatch.setattr(places, "privileged", lambda: False)
        ran = await daemon.cli(*words, **in_process(machine))
    else:
        full = f"mount -t tmpfs -o size=16k none {machine.root}/etc/systemd/system"
        machine.prefix = ["unshare", "--mount"]
        ran = await machine.paste(f"{full} && {ZOOMIES} {' '.join(words)}")
    assert ran.status == 1 and {"root": "with sudo", "disk": "No space left"}[fault] in ran.err
    assert machine.files() == before
    assert [it["state"] for it in await daemon.items("/join-tokens")] == ["open"]


async def test_with_no_service_manager_it_joins_and_says_what_to_run(daemon, machine):
    env = in_process(machine)
    said = succeeded(await daemon.cli(*await joining(daemon), **env))
    assert f"start the agent yourself: zoomies agent --state-dir {machine.state_dir}" in said
    ran = await daemon.cli("updates", "helper", "install", **env)
    assert ran.status == 1 and "systemd service" in ran.err


async def test_a_container_joins_itself_by_the_environment_of_the_compose_example(daemon, machine):
    manual = (Path(__file__).parents[4] / "docs/containers.md").read_text()
    example = manual.partition("  agent:\n")[2].partition("```")[0]
    env = dict(re.findall(r"^ +(ZOOMIES_\w+): (.*)$", example, re.M))
    env = {key: it.replace("/var/", f"{machine.root}/var/") for key, it in env.items()}
    assert {"ZOOMIES_CONTROLLER_URL", "ZOOMIES_JOIN_TOKEN", "ZOOMIES_DOCKER_HOST"} <= set(env)
    token = (await daemon.call("POST", "/join-tokens"))["private_token"]
    env |= {"ZOOMIES_CONTROLLER_URL": daemon.url, "ZOOMIES_JOIN_TOKEN": token}
    machine.write(".dockerenv")
    for _ in range(2):  # The second start finds its token spent, and needs none.
        (machine.state_dir / "agent-up").unlink(missing_ok=True)
        with subprocess.Popen([ZOOMIES, "agent"], env=machine.env | env) as agent:
            try:
                await until((machine.state_dir / "agent-up").exists)
            finally:
                agent.terminate()
        assert agent.returncode == 0
    [host] = daemon.fleet.snapshot.hosts.values()
    assert (host.name, host.updater.means) == (env["ZOOMIES_AGENT_NAME"], "container")


async def test_init_runs_a_controller_as_a_service_which_upgrade_moves_to_a_wheel(machine):
    ran = await machine.zoomies("init")
    assert ran.status == 1 and "zoomies controller" in ran.err and not machine.files()
    ran = await machine.with_systemd().zoomies("init", "--listen", "127.0.0.1:0", "--no-agent")
    assert "The controller runs at http://127.0.0.1:" in succeeded(ran)
    assert "systemctl enable zoomies-controller.service" in machine.calls()
    program = machine.root / "usr/local/bin/zoomies"
    name, content = own_wheel()
    (machine.home / name).write_bytes(content)
    first = machine.pid("zoomies-controller.service")
    assert "now runs" in succeeded(await machine.run(program, "upgrade", "--from", name))
    running = psutil.Process(machine.pid("zoomies-controller.service"))
    assert running.pid != first and running.cmdline()[0].startswith(str(machine.installed))


def test_systemd_analyze_passes_the_units(machine, monkeypatch):
    need("systemd-analyze")
    for key in ("PATH", "ZOOMIES_ROOT"):
        monkeypatch.setenv(key, machine.with_systemd().env[key])
    (state_dir := machine.root / 'a "100%" $HOME').mkdir()
    identity = {"host_id": "h", "name": "n", "agent_token": "t", "route": {"url": ""}}
    (state_dir / "agent.json").write_text(json.dumps(identity | {"service": True}))
    use_own_program()
    for kind in ("agent", "controller"):
        Systemd().install(Service(kind, state_dir))
    machine.stand_in("systemctl")
    helper.install_helper(state_dir)
    units = sorted((machine.root / "etc/systemd/system").iterdir())
    assert len(units) == 4
    ran = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert ran.returncode == 0 and "zoomies" not in ran.stderr, ran.stderr
    agent = units[0].read_text()
    assert "\nKillMode=process\n" in agent and r'a \"100%%\" $$HOME"' in agent
