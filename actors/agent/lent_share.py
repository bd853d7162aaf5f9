"""How much of a machine's CPU and load is lent CPU in use, which counts as no pressure."""

import math
from collections import deque
from dataclasses import replace

from actors.model.frames import Usage

OVERLAP = 5.0  # A machine's sample covers a window that ended up to a few seconds ago.
LOAD_MEMORY = 60.0  # The time constant of the one-minute load average.


class LentShare:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, int]] = deque()
        self._load = self._load_at = 0.0

    def note(self, cpus_in_use: int, now: float) -> None:
        self._forget(now)
        if cpus_in_use:
            self._recent.append((now, cpus_in_use))

    def onto(self, usage: Usage | None, cpus: float, now: float) -> Usage | None:
        if not usage or not (self._recent or self._load) or not cpus:
            return usage
        self._forget(now)
        busy, load = usage.cpu_percent or 0, usage.load or 0
        percent = min(max((it for _, it in self._recent), default=0) / cpus, busy)
        fading = self._load * math.exp((self._load_at - now) / LOAD_MEMORY)
        lent_load = max(fading, load * percent / busy if percent > 0 else 0)
        self._load, self._load_at = lent_load if lent_load > 0.01 else 0.0, now
        return replace(usage, lent_cpu_percent=percent, lent_load=min(self._load, load))

    def _forget(self, now: float) -> None:
        while self._recent and self._recent[0][0] < now - OVERLAP:
            self._recent.popleft()
