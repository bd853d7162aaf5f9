"""GitHub's published limits on bursts, kept from our side so that no call is refused.

GitHub counts a call at some moment between our sending it and its answer. So a call holds its place
while it is in flight, and for a whole window after its answer.
"""

import math
from collections import deque

from actors.model.ports.github import Call

WRITES, READS, MINUTE = 180, 900, 60.0  # For each endpoint: 900 points, and a write costs five.
REGISTRATIONS, FIVE_MINUTES = 1500, 300.0


class Window:
    __slots__ = ("_in_flight", "_lapses", "_length", "_most")

    def __init__(self, most: int, length: float) -> None:
        self._most, self._length = most, length
        self._in_flight = 0
        self._lapses: deque[float] = deque(maxlen=most)

    def opens_at(self) -> float:
        """Infinite while calls in flight fill it."""
        room = self._most - self._in_flight
        if room <= 0:
            return math.inf
        return self._lapses[-room] if room <= len(self._lapses) else 0.0

    def enter(self) -> None:
        self._in_flight += 1

    def leave(self, now: float) -> None:
        self._in_flight -= 1
        self._lapses.append(now + self._length)


class Windows:
    def __init__(self) -> None:
        self._registrations = Window(REGISTRATIONS, FIVE_MINUTES)
        self._by_endpoint: dict[str, tuple[Window, ...]] = {}

    def of(self, call: Call) -> tuple[Window, ...]:
        if (windows := self._by_endpoint.get(call.endpoint)) is None:
            windows = () if call.service else (Window(WRITES if call.write else READS, MINUTE),)
            windows += (self._registrations,) if call.runner else ()
            self._by_endpoint[call.endpoint] = windows
        return windows
