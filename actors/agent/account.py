"""One runner's limits: those it was made with, those it should have, and those it has.

`limits_for` is the one place where a throttle and loans become a container's limits.
"""

import math
from dataclasses import replace

from actors.agent.meter import Meter, Uses
from actors.model.frames import Burst, CpuState, Elastic, MemoryOutcome
from actors.model.ports.machine import ContainerUsage
from actors.model.runner import Allocation, Limits
from actors.sizing.shape import UNBOUNDED

Pair = tuple[Limits, Limits]  # The runner's container, and its sidecar.
LEAST_FACTOR = 0.5
NO_BURST = Burst()
NOTHING = Limits()


def limits_for(made: Limits, factor: float, lent: Limits) -> Limits:
    """A throttle beats a loan of CPU and stops at half. Memory only rises. No limit stays none."""
    cpus = made.cpus and made.cpus + lent.cpus
    if factor < 1:
        cpus = math.ceil(round(made.cpus * max(factor, LEAST_FACTOR), 6))
    return Limits(cpus, made.memory_mb and made.memory_mb + lent.memory_mb, lent.swap_mb)


class Account:
    def __init__(self, allocation: Allocation, born_at: float | None) -> None:
        """With no `born_at` it is adopted, and an earlier agent may have moved its limits."""
        self.allocation = allocation
        self.born_at = born_at
        self.made: Pair = allocation.runner, allocation.sidecar
        self.wanted = self.made
        self.applied: Pair | None = self.made  # None while it is not known.
        self.most = [it.cpus for it in self.made]  # The highest quotas that it may have now.
        if born_at is None and any(self.most):
            self.applied, self.most = None, [it and UNBOUNDED for it in self.most]
        self.lent = [NOTHING, NOTHING]
        self.hungry = [False, False]
        self.meter: Meter | None = None
        self.burst = NO_BURST
        self.outcome: MemoryOutcome | None = None
        self.would_lend = NOTHING
        self.retry_at: float | None = None  # Set while the engine refuses a change.

    @property
    def uses(self) -> Uses:
        return self.meter.uses if self.meter else ()

    @property
    def lent_memory_mb(self) -> int:
        return self.lent[0].memory_mb + self.lent[1].memory_mb

    @property
    def lent_cpus_in_use(self) -> int:
        return sum(
            max(min(use.cpus or 0, most) - made.cpus, 0)
            for use, made, most in zip(self.uses, self.made, self.most, strict=False)
        )

    @property
    def lent_memory_unused(self) -> int:
        """It still shows as free in a sample of the machine."""
        return sum(
            min(max(made.memory_mb + lent.memory_mb - use.memory_mb, 0), lent.memory_mb)
            for use, made, lent in zip(self.uses, self.made, self.lent, strict=False)
        )

    @property
    def owes(self) -> bool:
        """Whether it may hold more CPU than it should."""
        return self.most[0] > self.wanted[0].cpus or self.most[1] > self.wanted[1].cpus

    @property
    def moved(self) -> bool:
        return self.applied is not self.made and self.applied != self.made

    def decide(self, factor: float) -> None:
        runner, sidecar = self.made
        self.wanted = (
            limits_for(runner, factor, self.lent[0]),
            limits_for(sidecar, factor, self.lent[1]),
        )

    def learn(self, counters: tuple[ContainerUsage, ...]) -> None:
        """Takes on the loans that an earlier agent made."""
        for part, (made, found) in enumerate(zip(self.made, counters, strict=False)):
            loan = found.memory_limit_mb - made.memory_mb
            if made.memory_mb and loan > self.lent[part].memory_mb:
                self.lent[part] = replace(self.lent[part], memory_mb=loan)

    def capped(self, most: list[int]) -> Pair:
        """The wanted limits, with no quota above `most`."""
        runner, sidecar = (
            replace(it, cpus=min(it.cpus, cap)) for it, cap in zip(self.wanted, most, strict=True)
        )
        return runner, sidecar

    def change_to(self, limits: Pair) -> Pair:
        """For the engine. Memory is named only with a loan, lest an unknown one be undone."""
        runner, sidecar = (
            new if new.memory_mb > made.memory_mb or new.swap_mb else Limits(new.cpus)
            for new, made in zip(limits, self.made, strict=True)
        )
        return runner, sidecar

    def elastic(self) -> Elastic | None:
        if not (self.meter or self.moved):
            return None
        cpus = sum(it.cpus for it in self.applied or self.wanted)
        guarantee, mode = self.allocation.given.cpus, self.burst.cpu_mode
        state: CpuState = "guaranteed" if mode == "automatic" else "observing"
        if cpus != guarantee:
            state = "boosted" if cpus > guarantee else "throttled"
        elif mode == "off" or not guarantee:
            state = "off"
        failed = self.retry_at is not None and self.lent_memory_mb
        return Elastic(
            state,
            cpus,
            "failed" if failed else self.outcome,
            self.lent_memory_mb,
            self.lent[0].swap_mb + self.lent[1].swap_mb,
            self.would_lend.cpus,
            self.would_lend.memory_mb,
        )
