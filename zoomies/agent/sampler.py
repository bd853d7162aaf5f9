"""Samples of the whole machine, work outside Zoomies included."""

import sys
from pathlib import Path

import psutil

from actors.model.frames import Usage
from zoomies.agent.hardware import MB, disk_mb


def sees(cpus: float, memory_mb: int) -> bool:
    """Whether procfs describes a machine of this size, and not one around or beside it."""
    total = psutil.virtual_memory().total // MB
    same_memory = abs(total - memory_mb) <= total / 100
    return sys.platform == "linux" and cpus == psutil.cpu_count() and same_memory


class Sampler:
    def __init__(self) -> None:
        self._before: tuple[float, float, float] | None = None

    def sample(self, disk: Path, whole_machine: bool) -> Usage:
        free = disk_mb(disk)[1]
        if not whole_machine:
            self._before = None
            return Usage(disk_free_mb=free)
        times = psutil.cpu_times()
        # A guest's time is counted in the user's too.
        now = (sum(times) - times.guest - times.guest_nice, times.idle, times.iowait)
        before, self._before = self._before or now, now
        total, idle, iowait = (new - old for new, old in zip(now, before, strict=True))
        return Usage(
            cpu_percent=_percent(total - idle, total),
            iowait_percent=_percent(iowait, total),
            load=psutil.getloadavg()[0],
            memory_available_mb=psutil.virtual_memory().available // MB,
            disk_free_mb=free,
        )


def _percent(part: float, whole: float) -> float | None:
    return round(min(max(100 * part / whole, 0.0), 100.0), 1) if whole > 0 else None
