"""How much memory a machine can lend, and when a container is lent some.

A loan is never called in, since lowering a live container's limit can kill it.
"""

from collections.abc import Iterable
from typing import NamedTuple

from actors.agent.meter import Use
from actors.model.frames import MemoryOutcome, Terms

STEP = 64
LEAST_RAISE = 128
WATCHED_AT = 0.7
WATCHED_WITHIN = 10.0
SPILLS_AT = 0.9


class Lendable(NamedTuple):
    booked: int  # By the books.
    measured: int | None  # By the last sample.

    def less(self, loan: int) -> "Lendable":
        return Lendable(self.booked - loan, self.measured and self.measured - loan)


def lendable(
    machine_mb: int, available_mb: int | None, terms: Terms, promised: int, idle: Iterable[int]
) -> Lendable:
    """`promised` is every loan and the guarantees of busy and starting runners."""
    floor = terms.reserve_memory_mb + machine_mb // 20
    booked = machine_mb - floor - promised - max(idle, default=0) - terms.queued_memory_mb
    return Lendable(booked, None if available_mb is None else available_mb - floor)


def loan_for(use_mb: int, limit: int, room: int, has: Lendable) -> tuple[int, MemoryOutcome]:
    """`room` is how far the runner is below its ceiling."""
    short = -(-use_mb * 4 // (3 * STEP)) * STEP - limit
    if short <= 0:
        return 0, "healthy"
    if room <= 0:
        return 0, "at_ceiling"
    if has.booked <= 0:
        return 0, "pool_empty"
    if has.measured is None:
        return 0, "unmeasured"
    if has.measured <= 0:
        return 0, "host_floor"
    return min(max(short, LEAST_RAISE), room, has.booked, has.measured), "raised"


def must_spill(use_mb: int, limit: int, outcome: MemoryOutcome) -> bool:
    return outcome not in ("healthy", "raised") and use_mb >= SPILLS_AT * limit


def is_near(use: Use, limit: int) -> bool:
    soon = use.memory_mb + WATCHED_WITHIN * use.growth
    return bool(limit) and (use.memory_mb >= WATCHED_AT * limit or soon >= limit)
