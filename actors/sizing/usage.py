"""Which of a sample's figures to believe, and which changes are worth passing on."""

import math
from typing import Any

from actors.model.frames import Usage
from actors.model.host import Machine
from actors.sizing.pressure import reading_of

STEP_MB = 64
NEWS_PART = 0.1  # Of the machine's memory. A job that waits for that much should hear of it.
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
        (usage.lent_cpu_percent, 100),
        (usage.lent_load, 1e6),
    )
    sound = [value is None or 0 <= value <= most for value, most in figures]
    if all(sound):
        return usage
    kept: list[Any] = [value if ok else None for (value, _), ok in zip(figures, sound, strict=True)]
    return Usage(*kept)


def is_news(old: Usage | None, new: Usage | None, machine: Machine, reserve_mb: int) -> bool:
    """Whether an agent should send a sample now, and not wait for its heartbeat."""
    old, new = believable(old, machine), believable(new, machine)
    if reading_of(old, machine.cpus, reserve_mb) != reading_of(new, machine.cpus, reserve_mb):
        return True
    then, since = (it.memory_available_mb or 0 if it else 0 for it in (old, new))
    return abs(since - then) > machine.memory_mb * NEWS_PART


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
