"""Two ways to get room to a pool that waits: retire idle runners, and keep what frees for it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from actors.model.runner import Allocation
from actors.placement.ledger import Ledger, Seat
from actors.placement.menu import Dish, Menu
from actors.placement.messages import Idle
from actors.sizing.offer import covers
from actors.sizing.shape import Size

STARVED_AFTER = 300.0
USABLE = (None, "at_capacity", "throttled")  # Closed for no reason but the runners on it.


@dataclass(slots=True)
class _Prospect:
    """What a host will have left once some runners have gone."""

    slots: int
    cpus: int
    memory_mb: int
    disk_mb: int

    def free(self, allocation: Allocation) -> None:
        self.slots += 1
        self.cpus += allocation.cpus
        self.memory_mb += allocation.memory_mb
        self.disk_mb += allocation.disk_mb

    def take(self, dish: Dish) -> bool:
        """Books one runner, if it would fit."""
        least, disk_mb = dish.bars[1], dish.offer.disk_mb
        if (
            self.slots < 1
            or self.disk_mb < disk_mb
            or not covers(Size(self.cpus, self.memory_mb), least)
        ):
            return False
        self.slots -= 1
        self.cpus -= dish.charge.cpus
        self.memory_mb -= dish.charge.memory_mb
        self.disk_mb -= disk_mb
        return True


def to_retire(
    pool_id: str, jobs: int, menu: Menu, ledger: Ledger, idle: Mapping[str, Idle]
) -> Iterator[str]:
    """The fewest of other pools' spare runners, longest idle first, whose room would serve `jobs`.

    Runners that are leaving already count, so asking again retires no more.
    """
    prospects: dict[Seat, _Prospect] = {}
    pending: dict[Seat, list[str]] = {}
    leaving = [(id, False) for it in idle.values() for id in it.leaving]
    spare = [(id, True) for it in idle.values() if it.pool_id != pool_id for id in it.spare]
    for runner_id, must_ask in leaving + spare:
        if jobs <= 0:
            return
        if not (reservation := ledger.reservations.get(runner_id)):
            continue
        seat = reservation.seat
        dish = menu.dishes.get(seat.group) if seat.group and seat.cause in USABLE else None
        if not dish:
            continue
        if seat not in prospects:
            # An idle runner uses little memory, so its going mends the books and no measurement.
            if (
                seat.left_memory < min(seat.booked_memory, dish.bars[1].memory_mb)
                and not dish.shared
            ):
                continue
            prospects[seat] = _Prospect(
                seat.free, seat.left_cpus, seat.booked_memory, seat.left_disk
            )
        prospects[seat].free(reservation.allocation)
        if must_ask:
            pending.setdefault(seat, []).append(runner_id)
        while prospects[seat].take(dish):
            jobs -= 1
            yield from pending.pop(seat, ())


def worth_keeping(seat: Seat, menu: Menu, idle: Mapping[str, Idle]) -> bool:
    """Whether the host will hold the menu's runner once all but the warm runners have gone."""
    dish = menu.dishes.get(seat.group) if seat.group and seat.cause in USABLE else None
    if not dish or (seat.rank and dish.shortage(seat) in ("memory_taken", "low_disk")):
        return False
    warm = [
        seat.reservations[id].allocation
        for it in idle.values()
        for id in it.warm
        if id in seat.reservations
    ]
    cpus, memory_mb = dish.group.shape.allocatable
    left = Size(cpus - sum(it.cpus for it in warm), memory_mb - sum(it.memory_mb for it in warm))
    return covers(left, dish.bars[1])
