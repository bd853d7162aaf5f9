"""The demand of a pool that has a scale set: the set's own count, and never the ledger's jobs."""

from actors.model.platform import ANY_PLATFORM, Platform
from actors.model.ports.scale_sets import Statistics
from actors.pool.messages import Assigned
from actors.runtime import now


class Assignments:
    def __init__(self) -> None:
        self._statistics = Statistics()
        self.oldest_queued_at: float | None = None

    def __len__(self) -> int:
        return max(self._statistics.assigned - self._statistics.running, 0)

    def update(self, assigned: Assigned) -> None:
        self._statistics = assigned.statistics
        since = assigned.oldest_queued_at or self.oldest_queued_at or now()
        self.oldest_queued_at = since if len(self) else None

    def demand(self, working: int) -> dict[Platform, int]:
        """`working` runners of ours have a job, which their hosts may say before GitHub does."""
        waiting = self._statistics.assigned - max(self._statistics.running, working)
        return {ANY_PLATFORM: waiting} if waiting > 0 else {}
