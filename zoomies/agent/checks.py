"""The health checks of this machine. They only read, and one that cannot run says so."""

import json
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from actors.model.checkup import PENDING_KERNEL, Check, Outcome
from actors.model.schema import one_line
from transport.engine.daemon import Daemon
from zoomies.agent.hardware import nearest
from zoomies.install.places import system_path

GB = 1024**3
LEAST_FREE_GB = 10
LEAST_KERNEL = (6, 8)
LEAST_OPEN_FILES = 65536
SYSCTLS = {
    "inotify.watches": ("fs.inotify.max_user_watches", 524288),
    "inotify.instances": ("fs.inotify.max_user_instances", 1024),
    "files.maximum": ("fs.file-max", 2097152),
}
Finding = tuple[bool | None, str, str]  # Whether all is well (None: skipped), what was seen, a fix.
NO_ENGINE: Finding = (None, "no container engine shares this machine's files", "")
OUTCOMES: dict[bool | None, Outcome] = {True: "ok", False: "warning", None: "skipped"}


def run_checks(work_dir: Path, daemon: Daemon | None, agent: str = "self") -> tuple[Check, ...]:
    """`agent` is the process whose limits count, as /proc names it."""
    work = nearest(work_dir)
    looks: dict[str, Callable[[], Finding]] = {
        "disk.inodes": partial(_inodes, work),
        **{name: partial(_sysctl, *rule) for name, rule in SYSCTLS.items()},
        "files.service": partial(_open_files, agent),
        "docker.logs": lambda: _logs(daemon) if daemon else NO_ENGINE,
        "docker.storage": lambda: _storage(daemon) if daemon else NO_ENGINE,
        "cgroup.version": _cgroups,
        "work.filesystem": partial(_filesystem, work),
        "docker.filesystem": lambda: _filesystem(Path(daemon.root)) if daemon else NO_ENGINE,
        "kernel.running": _kernel,
        PENDING_KERNEL: _pending_kernel,
    }
    if not system_path("/proc/sys/kernel").is_dir():
        looks = dict.fromkeys(looks, lambda: (None, "this check is for Linux", ""))
    looks = {"disk.space": partial(_space, work), **looks}
    return tuple(_check(name, look) for name, look in looks.items())


def _check(name: str, look: Callable[[], Finding]) -> Check:
    try:
        well, detail, fix = look()
    except (OSError, ValueError, LookupError, AttributeError) as error:
        return Check(name, "error", one_line(f"could not be checked: {error}"))
    return Check(name, OUTCOMES[well], one_line(detail), one_line(fix) if well is False else "")


def _space(folder: Path) -> Finding:
    disk = psutil.disk_usage(str(folder))
    well = disk.free * 10 >= disk.total and disk.free >= LEAST_FREE_GB * GB
    detail = f"{disk.free / GB:.1f} of {disk.total / GB:.1f} GB free at {folder}"
    return well, detail, f"free space until a tenth, and {LEAST_FREE_GB} GB, is free"


def _inodes(folder: Path) -> Finding:
    disk = os.statvfs(folder)
    if not disk.f_files:
        return None, "this filesystem has no fixed number of inodes", ""
    detail = f"{100 * disk.f_favail // disk.f_files}% of inodes free at {folder}"
    return disk.f_favail * 10 >= disk.f_files, detail, "delete unused images and caches"


def _sysctl(key: str, least: int) -> Finding:
    value = int(system_path(f"/proc/sys/{key.replace('.', '/')}").read_text())
    fix = f"put `{key} = {least}` in a file in /etc/sysctl.d, and run `sysctl --system`"
    return value >= least, f"{key} is {value}", fix


def _open_files(agent: str) -> Finding:
    limits = system_path(f"/proc/{agent}/limits").read_text()
    soft = int(re.findall(r"^Max open files\s+(\d+)", limits, re.M)[0])
    fix = f"start the agent with LimitNOFILE={LEAST_OPEN_FILES}, as its own service does"
    return (
        soft >= LEAST_OPEN_FILES,
        f"{'this process' if agent == 'self' else 'the agent'} may open {soft} files",
        fix,
    )


def _logs(daemon: Daemon) -> Finding:
    if daemon.backend != "docker":
        return None, "this check is for Docker", ""
    if daemon.log_driver != "json-file":
        return True, f"the log driver is {daemon.log_driver}", ""
    file = system_path("/etc/docker/daemon.json")
    if daemon.rootless:
        file = Path.home() / ".config/docker/daemon.json"
    options = json.loads(file.read_bytes() or b"{}").get("log-opts", {}) if file.exists() else {}
    size = options.get("max-size")
    detail = f"logs are rotated at {size}" if size else "containers' logs grow without limit"
    return bool(size), detail, f'put "log-opts": {{"max-size": "50m"}} in {file}'


def _storage(daemon: Daemon) -> Finding:
    # The same driver goes by another name in Podman, and in Docker's containerd image store.
    well = daemon.storage in ("overlay2", "overlay", "overlayfs")
    return well, f"the storage driver is {daemon.storage}", "move the engine to overlay2"


def _cgroups() -> Finding:
    unified = system_path("/sys/fs/cgroup/cgroup.controllers").exists()
    fix = "boot with systemd.unified_cgroup_hierarchy=1"
    return unified, f"cgroups are version {2 if unified else 1}", fix


def _filesystem(folder: Path) -> Finding:
    mounts = [it.split() for it in system_path("/proc/self/mounts").read_text().splitlines()]
    above = [it for it in mounts if folder.is_relative_to(it[1].replace("\\040", " "))]
    _, point, kind, options, *_ = max(reversed(above), key=lambda it: len(it[1]))
    quiet = "noatime" in options.split(",")
    detail = f"{folder} is on {kind}, {'with' if quiet else 'without'} noatime"
    if kind not in ("ext4", "xfs"):
        return False, detail, "move it to ext4 or XFS, mounted with noatime"
    return quiet, detail, f"add noatime to the options of {point} in /etc/fstab"


def _running_kernel() -> str:
    return system_path("/proc/sys/kernel/osrelease").read_text().strip()


def _kernel() -> Finding:
    running = _running_kernel()
    fix = "move to Linux {}.{} or later".format(*LEAST_KERNEL)
    return _numbers(running)[:2] >= LEAST_KERNEL, f"Linux {running}", fix


def _pending_kernel() -> Finding:
    running, boot = _running_kernel(), system_path("/boot")
    installed = [it.name.removeprefix("vmlinuz-") for it in boot.glob("vmlinuz-[1-9]*")]
    if not installed:
        return None, "no kernel is installed in /boot", ""
    newest = max(installed, key=_numbers)
    waits = _numbers(newest) > _numbers(running)
    detail = f"Linux {newest} waits for a reboot" if waits else "the newest kernel is running"
    return not waits, detail, "drain this host, and reboot it"


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))
