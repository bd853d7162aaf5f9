"""The health checks, on a made-up /proc, and as the API and `doctor` show them."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.daemon import open_daemon, until
from transport.engine.daemon import Daemon
from zoomies.agent import hardware
from zoomies.agent.checks import GB, run_checks

DOCKER = Daemon(
    "docker", "linux", "amd64", 1, 1, (), "/data", False, (), True, "overlay2", "json-file"
)
WELL = {
    "proc/sys/fs/inotify/max_user_watches": "524288",
    "proc/sys/fs/inotify/max_user_instances": "1024",
    "proc/sys/fs/file-max": "2097152",
    "proc/sys/kernel/osrelease": "6.8.0-9-generic",
    "proc/self/limits": "Max open files   65536   524288   files",
    "proc/self/mounts": "a / ext4 rw,noatime 0 0\nb /data xfs noatime 0 0\nc /dat tmpfs rw 0 0",
    "sys/fs/cgroup/cgroup.controllers": "",
    "etc/docker/daemon.json": '{"log-opts": {"max-size": "50m"}}',
    "boot/vmlinuz-6.8.0-9-generic": "",
}


@pytest.fixture
def amiss(tmp_path, monkeypatch):
    def check(files=None, daemon=DOCKER, free_gb=10, total_gb=100, inodes=10):
        for path, text in (WELL | (files or {})).items():
            (file := tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            if text is not None:
                file.write_text(text)
        disk = SimpleNamespace(free=free_gb * GB, total=total_gb * GB, f_files=100, f_favail=inodes)
        with monkeypatch.context() as patch:
            patch.setenv("ZOOMIES_ROOT", str(tmp_path))
            patch.setattr("psutil.disk_usage", lambda _: disk)
            patch.setattr("os.statvfs", lambda _: disk)
            checks = run_checks(tmp_path / "work", daemon)
        assert len(checks) == 13 and all(bool(it.fix) == (it.outcome == "warning") for it in checks)
        return {it.name: it.outcome for it in checks if it.outcome != "ok"}

    return check


def test_a_machine_just_at_every_threshold_passes(amiss):
    assert amiss() == {}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("disk.space", {"total_gb": 101}),
        ("disk.space", {"free_gb": 9, "total_gb": 20}),
        ("disk.inodes", {"inodes": 9}),
        ("inotify.watches", {"files": {"proc/sys/fs/inotify/max_user_watches": "524287"}}),
        ("inotify.instances", {"files": {"proc/sys/fs/inotify/max_user_instances": "1023"}}),
        ("files.maximum", {"files": {"proc/sys/fs/file-max": "2097151"}}),
        ("files.service", {"files": {"proc/self/limits": "Max open files  1024  524288  files"}}),
        ("docker.logs", {"files": {"etc/docker/daemon.json": None}}),
        ("docker.storage", {"daemon": replace(DOCKER, storage="vfs")}),
        ("cgroup.version", {"files": {"sys/fs/cgroup/cgroup.controllers": None}}),
        ("work.filesystem", {"files": {"proc/self/mounts": "a / xfs rw\nb /data xfs noatime"}}),
        ("docker.filesystem", {"daemon": replace(DOCKER, root="/dat/docker")}),
        ("kernel.pending", {"files": {"boot/vmlinuz-6.8.0-10-generic": ""}}),
    ],
)
def test_each_check_warns_by_itself(amiss, name, change):
    assert amiss(**change) == {name: "warning"}


def test_a_check_that_cannot_run_is_an_error_and_one_that_does_not_apply_is_skipped(amiss):
    old = {"proc/sys/kernel/osrelease": "6.7.12", "boot/vmlinuz-6.8.0-9-generic": None}
    assert amiss(old | {"proc/sys/fs/file-max": None}, daemon=None) == {
        "files.maximum": "error",
        "kernel.running": "warning",
        **dict.fromkeys(("docker.logs", "docker.storage", "docker.filesystem"), "skipped"),
        "kernel.pending": "skipped",
    }


async def test_doctor_has_a_host_check_itself_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOOMIES_ROOT", str(tmp_path))  # With no /proc, it is not taken for Linux.
    own = {"agent.backend": "process", "agent.name": "own"}
    async with open_daemon(tmp_path / "state", agent=True, settings=own) as daemon:

        async def checked_at():
            return (await daemon.call("GET", "/hosts/own"))["checked_at"]

        before = await until(checked_at)
        ran = await daemon.cli("doctor", "--host", "own", ZOOMIES_ROOT=str(tmp_path))
        assert ran.status == 0 and "disk.space" in ran.out and ran.out.count("skipped") == 12
        assert await checked_at() > before


async def test_a_priority_check_has_the_host_measure_itself_again(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "cpu_mhz", lambda: 1000)
    own = {"agent.backend": "process", "agent.name": "own"}
    async with open_daemon(tmp_path / "state", agent=True, settings=own) as daemon:
        statuses = daemon.fleet.board.hosts
        await until(lambda: any(it.condition.checked_at for it in statuses.values()))
        before = await daemon.call("GET", "/hosts/own")
        monkeypatch.setattr(hardware, "cpu_mhz", lambda: 4000)
        after = await daemon.call("POST", "/hosts/own/priority-check")
        assert after["machine"]["cpu_mhz"] == 4000
        assert after["score"] > before["score"]
