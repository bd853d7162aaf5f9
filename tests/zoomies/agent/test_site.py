# ruff: noqa: F401, F811 (Fixtures are imported.)
import importlib.metadata
import os
import socket
import struct
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
import trio

from actors.model.frames import Usage
from actors.model.ports.machine import EngineError
from actors.model.settings import AgentSettings
from tests.engines import docker, engine, podman
from zoomies.agent import hardware, sampler, site, sockets
from zoomies.agent.site import open_site, probe_machine

PROCESS = AgentSettings(backend="process")


@pytest.fixture(autouse=True)
def only_test_sockets(monkeypatch, tmp_path):
    usual = [(it, f"unix://{tmp_path}/{it}.sock") for it in sockets.ENGINES]
    monkeypatch.setattr(sockets, "usual_addresses", lambda: usual)
    monkeypatch.setattr(site, "INTERVAL", 0.05)


async def watch_until(local, condition):
    with trio.fail_after(30), trio.CancelScope() as scope:
        await local.watch(lambda: condition() and scope.cancel())


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


async def test_the_engine_says_what_it_is_and_what_it_enforces(engine, tmp_path):
    machine = await probe_machine(AgentSettings(docker_host=str(engine.socket)), tmp_path)
    [other] = set(sockets.ENGINES) - {engine.backend}
    assert (machine.backends, machine.enforces) == ((engine.backend,), ("cpus", "memory"))
    assert machine.unavailable.keys() == {other, "process"}
    assert machine.unavailable[other].endswith(f"is {engine.backend}")
    assert machine.memory_mb == psutil.virtual_memory().total >> 20
    assert machine.version == importlib.metadata.version("zoomies")


async def test_a_named_socket_is_the_only_one_tried(docker, tmp_path):
    (tmp_path / "docker.sock").symlink_to(docker.socket)
    machine = await probe_machine(AgentSettings(docker_host=f"unix://{tmp_path}/typo"), tmp_path)
    assert machine.backends == ()
    assert machine.unavailable["docker"] == (
        f"there is no socket at {tmp_path}/typo; start the engine, or correct agent.docker_host"
    )


async def test_a_dead_socket_and_a_bad_address_are_explained(tmp_path):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(tmp_path / "s"))
    for address, why in ((f"unix://{tmp_path}/s", "Cannot connect"), ("nonsense", "scheme")):
        machine = await probe_machine(AgentSettings(docker_host=address), tmp_path)
        assert why in machine.unavailable["docker"]


async def test_backends_come_and_go_with_their_sockets(docker, podman, tmp_path):
    async with open_site(AgentSettings(), tmp_path, "host_1") as local:
        assert local.machine.backends == ()
        assert "podman.socket" in local.machine.unavailable["podman"]
        for real in (docker, podman):
            (tmp_path / f"{real.backend}.sock").symlink_to(real.socket)
        await watch_until(local, lambda: local.machine.backends == ("docker", "podman"))
        (tmp_path / "docker.sock").unlink()
        await watch_until(local, lambda: local.machine.backends == ("podman",))
        with pytest.raises(EngineError, match="Cannot connect"):
            await local.engine("docker").adopt()


async def test_samples_move_and_the_machine_does_not(docker, tmp_path, monkeypatch):
    monkeypatch.setattr(sockets, "RECHECK", 0)
    monkeypatch.setattr(sampler, "sees", lambda *_: True)
    async with open_site(AgentSettings(docker_host=docker.address), tmp_path, "host_1") as local:
        machine, first, calls = local.machine, local.usage, iter(range(100))
        assert (first.cpu_percent, first.iowait_percent) == (None, None)
        assert min(first.memory_available_mb, first.disk_free_mb) > 0
        await watch_until(local, lambda: next(calls) > 3 and local.usage.cpu_percent is not None)
        assert local.machine is machine
        monkeypatch.setattr(site, "STALE_AFTER", 0)
        assert local.usage is None


async def test_a_cgroup_smaller_than_the_machine_is_reported_and_not_sampled(tmp_path, monkeypatch):
    write(tmp_path, {"fs/cgroup/cpu.max": "50000 100000", "fs/cgroup/memory.max": str(600 << 20)})
    monkeypatch.setattr(hardware, "SYS", tmp_path)
    async with open_site(PROCESS, tmp_path, "host_1") as local:
        assert (local.machine.cpus, local.machine.memory_mb) == (0.5, 600)
        assert replace(local.usage, disk_free_mb=None) == Usage() != local.usage


async def test_processes_are_offered_only_when_asked_for(docker, tmp_path):
    (tmp_path / "docker.sock").symlink_to(docker.socket)
    machine = await probe_machine(PROCESS, tmp_path)
    assert (machine.backends, machine.enforces) == (("process",), ())
    assert machine.jobs_share_account == (os.geteuid() != 0)


def test_an_agent_for_processes_does_not_load_aiodocker(tmp_path):
    program = f"""
import pathlib, sys, trio
from actors.model.settings import AgentSettings
from zoomies.agent.site import probe_machine
trio.run(probe_machine, AgentSettings(backend="process"), pathlib.Path({str(tmp_path)!r}))
sys.exit("aiodocker" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_io_wait_counts_as_occupied(tmp_path, monkeypatch):
    zero = type(psutil.cpu_times())(*[0.0] * len(psutil.cpu_times()))
    readings = iter([zero, zero._replace(user=3, guest=2, iowait=2, idle=5)])
    monkeypatch.setattr(psutil, "cpu_times", lambda: next(readings))
    (one := sampler.Sampler()).sample(tmp_path, True)
    usage = one.sample(tmp_path, True)
    assert (usage.cpu_percent, usage.iowait_percent) == (50, 20)


def test_the_score_figures_come_from_sysfs(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "SYS", tmp_path)
    assert (hardware.cpu_mhz(), hardware.memory_mts(), hardware.disk_kind(tmp_path)) == (0, 0, None)
    device = tmp_path.stat().st_dev
    modules = {f"firmware/dmi/entries/17-{it}/raw": "" for it in range(3)}
    write(
        tmp_path,
        {
            "devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq": "3600000\n",
            f"dev/block/{os.major(device)}:{os.minor(device)}/queue/rotational": "0\n",
            **modules,
        },
    )
    for name, (rated, configured) in zip(modules, [(5600, 4800), (5200, 0), (0, 0)], strict=True):
        (tmp_path / name).write_bytes(struct.pack("<BB19xH9xH", 17, 0x22, rated, configured))
    figures = (hardware.cpu_mhz(), hardware.memory_mts(), hardware.disk_kind(tmp_path))
    assert figures == (3600, 4800, "ssd")
