"""What one runner uses, from the counters of its containers, and the most that it ever used."""

from dataclasses import dataclass, replace

from actors.model.ports.machine import ContainerUsage, Scratch
from actors.model.runner import Limits, Peaks

SHORTEST_WINDOW = 0.5  # Over less, a quota's periods make a rate look far higher than it is.


@dataclass(frozen=True, slots=True)
class Use:
    """One container, over the time between its last two samples."""

    cpus: int | None = None
    starved: bool = False  # Its quota held it back.
    memory_mb: int = 0
    growth: float = 0.0  # MB a second.


Uses = tuple[Use, ...]  # The runner's, then any sidecar's.


class Meter:
    def __init__(self) -> None:
        self.uses: Uses = ()  # Empty while there is no sample to go by.
        self.peaks = Peaks()
        self.unmeasured = ""  # Why its folders are, until one has been measured.
        self._last: tuple[float, tuple[ContainerUsage, ...]] | None = None

    @property
    def halves(self) -> tuple[Limits, Limits] | None:
        match self.uses:
            case (Use(int(cpus), _, memory_mb), Use(int(beside), _, beside_mb)):
                return Limits(cpus, memory_mb), Limits(beside, beside_mb)
        return None

    def read(self, counters: tuple[ContainerUsage, ...], now: float, quota: int) -> None:
        """`quota` caps the peak, or a sample's jitter would ratchet a job's history up."""
        if not all(0 <= it.cpu_seconds < 1e12 and it.memory_mb >= 0 for it in counters):
            self.uses = ()
            return
        then, old = self._last or (now, ())
        self._last = now, counters
        if len(old) == len(counters) and now - then >= SHORTEST_WINDOW:
            self.uses = tuple(_use(*it, now - then) for it in zip(old, counters, strict=True))
        else:
            self.uses = tuple(Use(memory_mb=it.memory_mb) for it in counters)
        rates = [it.cpus for it in self.uses if it.cpus is not None]
        self.peaks = replace(
            self.peaks,
            cpus=_most(self.peaks.cpus, min(sum(rates), quota or sum(rates)) if rates else None),
            memory_mb=_most(self.peaks.memory_mb, sum(it.memory_mb for it in self.uses)),
        )

    def read_folders(self, scratch: Scratch) -> None:
        old = self.peaks
        new = self.peaks = replace(
            old,
            work_mb=_most(old.work_mb, scratch.work),
            tmp_mb=_most(old.tmp_mb, scratch.tmp),
            daemon_mb=_most(old.daemon_mb, scratch.daemon),
        )
        self.unmeasured = "" if new.saw_folders else scratch.unmeasured


def _use(old: ContainerUsage, new: ContainerUsage, seconds: float) -> Use:
    spent = new.cpu_seconds - old.cpu_seconds
    return Use(
        round(100 * spent / seconds) if spent >= 0 else None,
        new.throttled_periods > old.throttled_periods,
        new.memory_mb,
        (new.memory_mb - old.memory_mb) / seconds,
    )


def _most(old: int | None, new: int | None) -> int | None:
    return old if new is None else max(old or 0, new)
