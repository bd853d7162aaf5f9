"""The holds: what the latest samples alone say about starting a runner here."""

from typing import NamedTuple

from actors.model.views import Hold
from actors.sizing.pressure import Reading

SATURATED_FOR = 30.0


class Holds(NamedTuple):
    hot: bool = False  # Runners start one at a time.
    saturated_since: float | None = None
    cpu: bool = False
    memory: bool = False
    disk_waits_since: float | None = None

    def after(self, reading: Reading, now: float) -> "Holds":
        """An unknown figure holds nothing, and stops its clock."""
        hot = reading.cpu in ("busy", "over")
        since = _since(self.saturated_since, now) if reading.cpu == "over" else None
        waiting = self.disk_waits_since if reading.disk == "busy" else None
        return Holds(
            hot,
            since,
            (self.cpu and hot) or has_lasted(since, SATURATED_FOR, now),
            reading.memory == "over",
            _since(self.disk_waits_since, now) if reading.disk == "over" else waiting,
        )

    @property
    def hold(self) -> Hold | None:
        return "memory" if self.memory else "cpu" if self.cpu else None


def has_lasted(since: float | None, seconds: float, now: float) -> bool:
    """To the millisecond, since Unix times are coarse floats."""
    return since is not None and round(now - since, 3) >= seconds


def _since(began: float | None, now: float) -> float:
    return now if began is None else began
