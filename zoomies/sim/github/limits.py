"""GitHub's rate limits: an hourly quota, and sliding windows that guard against bursts."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass

from actors.runtime import now, reached
from zoomies.sim.github.refusal import Refusal

MINUTE, HOUR = 60, 3600


@dataclass(frozen=True, slots=True)
class Limits:
    writes: int = 180  # To one endpoint, in any minute.
    reads: int = 900  # Likewise, with or without a 304.
    hourly: int = 5_000  # A 304 is free.
    registrations: int = 1_500  # In any five minutes.


class Meter:
    """A call that it refuses counts against nothing."""

    def __init__(self) -> None:
        self._windows: defaultdict[str, deque[float]] = defaultdict(deque)  # When each call lapses.
        self._used = 0
        self._reset = 0

    def admit(self, limits: Limits, endpoint: str, on_quota: bool) -> None:
        if reached(self._reset):
            self._used, self._reset = 0, math.ceil(now()) + HOUR
        if on_quota and self._used >= limits.hourly:
            raise Refusal(403, "API rate limit exceeded.")
        if endpoint.endswith("/generatejitconfig"):
            self._with_room("registrations", limits.registrations).append(now() + 5 * MINUTE)
        if "/_apis/" in endpoint or "/queue/" in endpoint:  # The REST API's limits end here.
            return
        most = limits.reads if endpoint.startswith("GET") else limits.writes
        window = self._with_room(endpoint, most)
        if endpoint.endswith("/generate-jitconfig"):
            self._with_room("registrations", limits.registrations).append(now() + 5 * MINUTE)
        window.append(now() + MINUTE)

    def spend(self) -> None:
        self._used += 1

    def headers(self, limits: Limits) -> dict[str, str]:
        return {
            "x-ratelimit-limit": str(limits.hourly),
            "x-ratelimit-remaining": str(max(0, limits.hourly - self._used)),
            "x-ratelimit-used": str(self._used),
            "x-ratelimit-reset": str(self._reset),
            "x-ratelimit-resource": "core",
        }

    def _with_room(self, name: str, most: int) -> deque[float]:
        window = self._windows[name]
        while window and reached(window[0]):
            window.popleft()
        if len(window) >= most:
            wait = {"retry-after": str(math.ceil(window[0] - now()))}
            raise Refusal(403, "You have exceeded a secondary rate limit.", wait)
        return window
