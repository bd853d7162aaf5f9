"""The fleet's past: its load from moment to moment, and each time a pool grew or shrank."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal

ScalingKind = Literal["scale_up", "scale_down", "refused", "placed_again", "backoff"]


@dataclass(frozen=True, slots=True)
class Sample:
    at: float
    queued: int
    busy: int
    runners: int
    slots: int
    oldest_wait: float  # Of the jobs that were queued at that moment.
    # Of the jobs that a runner took since the sample before.
    started: int = 0
    total_wait: float = 0.0
    max_wait: float = 0.0


@dataclass(frozen=True, slots=True)
class ScalingEvent:
    at: float
    pool_id: str
    pool: str  # Its name at the time.
    kind: ScalingKind
    before: int
    after: int
    queued: int
    reason: str


class Histogram:
    """`counts` has the values between each bound and the one before, and lastly the rest."""

    def __init__(self, bounds: tuple[float, ...]) -> None:
        self.bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.total = 0.0

    def observe(self, value: float) -> None:
        self.counts[bisect_left(self.bounds, value)] += 1
        self.total += value
