"""The fixed figures of this machine. One that cannot be read is 0 or None, never a guess."""

import contextlib
import os
import platform
import struct
from pathlib import Path
from typing import Literal

import psutil

MB = 1024 * 1024
SYS = Path("/sys")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm", "armv8l": "arm"}


def architecture() -> str:
    name = platform.machine().lower()
    return _ARCHITECTURES.get(name, name)


def size() -> tuple[float, int]:
    """The CPUs and MB that this process and its children can use."""
    cpus: float = psutil.cpu_count() or 0
    memory = psutil.virtual_memory().total
    if hasattr(os, "sched_getaffinity"):
        cpus = len(os.sched_getaffinity(0))
    cgroup = SYS / "fs/cgroup"
    for quota in (
        _numbers(cgroup / "cpu.max"),
        _numbers(cgroup / "cpu/cpu.cfs_quota_us") + _numbers(cgroup / "cpu/cpu.cfs_period_us"),
    ):
        if len(quota) == 2:
            cpus = min(cpus, round(quota[0] / quota[1], 2))
    limits = _numbers(cgroup / "memory.max") + _numbers(cgroup / "memory/memory.limit_in_bytes")
    return cpus, min([memory, *limits]) // MB


def cpu_mhz() -> int:
    """The top clock, which unlike the current one does not move."""
    files = SYS.glob("devices/system/cpu/cpufreq/policy*/cpuinfo_max_freq")
    return max((khz for file in files for khz in _numbers(file)), default=0) // 1000


def memory_mts() -> int:
    """The rate of the slowest memory module in the DMI table, which only root can read."""
    rates = []
    with contextlib.suppress(OSError):
        rates = [module_rate(it.read_bytes()) for it in SYS.glob("firmware/dmi/entries/17-*/raw")]
    return min(filter(None, rates), default=0)


def module_rate(entry: bytes) -> int:
    """The configured rate in an SMBIOS Memory Device, or else its rated one."""
    fields = entry[: entry[1]] if len(entry) > 1 else b""
    for offset in (0x20, 0x15):
        if len(fields) >= offset + 2:
            rate: int = struct.unpack_from("<H", fields, offset)[0]
            if 0 < rate < 0xFFFF:
                return rate
    return 0


def disk_kind(folder: Path) -> Literal["ssd", "hdd"] | None:
    if not hasattr(os, "major"):
        return None
    with contextlib.suppress(OSError):
        number = folder.stat().st_dev
        device = (SYS / f"dev/block/{os.major(number)}:{os.minor(number)}").resolve()
        for disk in (device, device.parent):  # A partition's queue is its disk's.
            if spins := _numbers(disk / "queue/rotational"):
                return "hdd" if spins[0] else "ssd"
    return None


def disk_mb(folder: Path) -> tuple[int, int | None]:
    """The total and free MB where a folder is, or will be."""
    with contextlib.suppress(OSError):
        usage = psutil.disk_usage(str(nearest(folder)))
        return usage.total // MB, usage.free // MB
    return 0, None


def nearest(folder: Path) -> Path:
    """The folder, or the closest one above it that this account can see."""
    return next(it for it in (folder, *folder.parents) if os.access(it, os.F_OK))


def _numbers(file: Path) -> list[int]:
    """Words such as `max` and `-1`, which mean no limit, are left out."""
    try:
        return [int(word) for word in file.read_text().split() if word.isdigit()]
    except OSError:
        return []
