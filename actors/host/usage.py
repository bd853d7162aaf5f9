"""Which of a sample's figures to believe, and which changes are worth passing on."""

import math

from actors.model.frames import Usage
from actors.model.host import Machine

STEP_MB = 64
NEARLY = 1.02  # A kernel's figures for one machine differ a little with where they are read.


def believable(usage: Usage | None, machine: Machine) -> Usage | None:
    """A figure that is negative, not a number or larger than the machine is unknown."""
    if not usage:
        return None
    figures = (
        (usage.cpu_percent, 100),
        (usage.iowait_percent, 100),
        (usage.load, 1e6 if machine.cpus else -1),
        (usage.memory_available_mb, machine.memory_mb * NEARLY or -1),
        (usage.disk_free_mb, machine.disk_total_mb * NEARLY or math.inf),
    )
    sound = [value is None or 0 <= value <= most for value, most in figures]
    if all(sound):
        return usage
    return Usage(
        usage.cpu_percent if sound[0] else None,
        usage.iowait_percent if sound[1] else None,
        usage.load if sound[2] else None,
        usage.memory_available_mb if sound[3] else None,
        usage.disk_free_mb if sound[4] else None,
    )


def moved(old: Usage | None, new: Usage | None) -> bool:
    """Whether memory or disk differs by enough to change where a runner fits."""
    if not old or not new:
        return old is not new
    return _differs(old.memory_available_mb, new.memory_available_mb) or _differs(
        old.disk_free_mb, new.disk_free_mb
    )


def _differs(old: int | None, new: int | None) -> bool:
    if old is None or new is None:
        return old is not new
    return abs(new - old) >= max(STEP_MB, old // 100)
