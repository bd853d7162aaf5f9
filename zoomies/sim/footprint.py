"""What one job uses of its containers over time, from the peaks in a trace.

CPU is at its peak from the start, or at the limit if that is lower. Memory climbs evenly to its
peak over the first half of the job, so that there is time to lend more before the limit is hit.
"""

from dataclasses import dataclass
from typing import Literal

from actors.model.ports.machine import ContainerUsage
from actors.model.runner import Allocation, Limits

PERIODS_A_SECOND = 10  # The kernel's CPU quota is renewed every 100 ms.


@dataclass(slots=True)
class Container:
    name: Literal["runner", "sidecar"]
    limits: Limits
    since: float = 0.0  # When the counters were last brought up to date.
    wanted_cpus: float = 0.0
    peak_mb: float = 0.0
    began: float = 0.0
    climb: float = 1.0  # Seconds until the peak.
    cpu_seconds: float = 0.0
    throttled_periods: float = 0.0

    @property
    def cpus(self) -> float:
        return min(self.wanted_cpus, self.limits.cpus / 100 or self.wanted_cpus)

    def memory_mb(self, now: float) -> int:
        wanted = round(self.peak_mb * min((now - self.began) / self.climb, 1.0))
        return min(wanted, self.limits.memory_mb or wanted)

    def usage(self, now: float) -> ContainerUsage:
        self._count(now)
        return ContainerUsage(
            self.cpu_seconds,
            int(self.throttled_periods),
            self.memory_mb(now),
            self.limits.memory_mb,
        )

    def limit(self, limits: Limits, now: float) -> None:
        self._count(now)
        old = self.limits
        self.limits = Limits(
            limits.cpus or old.cpus,
            limits.memory_mb or old.memory_mb,
            limits.swap_mb or old.swap_mb,
        )

    @property
    def overflows_at(self) -> float | None:
        most = self.limits.memory_mb + self.limits.swap_mb
        if not self.limits.memory_mb or self.peak_mb <= most:
            return None
        return self.began + self.climb * most / self.peak_mb

    def _count(self, now: float) -> None:
        elapsed, self.since = now - self.since, now
        self.cpu_seconds += self.cpus * elapsed
        if self.cpus < self.wanted_cpus:
            self.throttled_periods += PERIODS_A_SECOND * elapsed


def containers_of(allocation: Allocation) -> list[Container]:
    runner = Container("runner", allocation.runner)
    has_sidecar = allocation.sidecar != Limits()
    return [runner, Container("sidecar", allocation.sidecar)] if has_sidecar else [runner]


def occupy(
    containers: list[Container], cpus: float, memory_mb: int, now: float, duration: float
) -> None:
    """A trace has one figure for a runner and its sidecar, which share it like the limit."""
    all_cpus = sum(it.limits.cpus for it in containers)
    all_memory = sum(it.limits.memory_mb for it in containers)
    even = 1 / len(containers)
    for it in containers:
        it.wanted_cpus = cpus * (it.limits.cpus / all_cpus if all_cpus else even)
        it.peak_mb = memory_mb * (it.limits.memory_mb / all_memory if all_memory else even)
        it.since, it.began, it.climb = now, now, duration / 2
