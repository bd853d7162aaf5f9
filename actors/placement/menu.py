"""The choice of a host for one kind of runner.

The highest pin or score wins, then the fleet's host order, then the most free slots, then the id.
A host that holds the full charge always beats one that holds only a reduced runner.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Container
from itertools import count, groupby, islice
from typing import NamedTuple

from actors.model.platform import Platform
from actors.model.runner import Allocation
from actors.model.settings import HostOrder
from actors.model.views import Cause
from actors.placement.ledger import RISES_KEPT, Group, Ledger, Level, Rank, Seat, part
from actors.sizing.appetite import Appetite
from actors.sizing.exclusion import Code, Exclusion
from actors.sizing.offer import Offer, allocate, covers, offer_for, raised_to, reduced_to
from actors.sizing.shape import Size

CAUSES: dict[Code, Cause] = {
    "backend": "backend",
    "selector": "selector",
    "size_class": "selector",
    "platform": "platform",
    "host_minimum": "profile",
    "standard": "profile",
    "thin": "too_small",
    "too_small": "too_small",
}
_serial = count()


class Wish(NamedTuple):
    appetite: Appetite
    platform: Platform
    need: Size  # From the history of the waiting jobs.


class Dish:
    """The runner's cost in one group."""

    __slots__ = ("allocation", "bars", "charge", "costs", "group", "offer", "shared")

    def __init__(self, wish: Wish, group: Group, offer: Offer) -> None:
        appetite, _, need = wish
        self.group, self.offer = group, offer
        self.charge = full = least = offer.charge
        if any(need):
            self.charge = raised_to(offer, appetite, need)
            full = Size(*map(max, self.charge, need))
            least = Size(*map(max, offer.least, need))
        else:
            least = offer.least
        self.bars = full, least  # What a host must have left for a whole and for a reduced runner.
        self.shared = not (appetite.typed.memory_mb or appetite.fallback or need.memory_mb)
        cpus, memory_mb = group.shape.allocatable
        slot = 1 / (group.shape.slots or 1)
        self.costs = part(self.charge.cpus, cpus, slot) + part(
            self.charge.memory_mb, memory_mb, slot
        )
        self.allocation: Allocation | None = None

    def left(self, seat: Seat) -> Size:
        return Size(seat.left_cpus, self.memory_left(seat))

    def memory_left(self, seat: Seat) -> int:
        """A share on an empty host is held against the books alone, or one slot might never fit."""
        return (
            seat.booked_memory if self.shared and not seat.committed.runners else seat.left_memory
        )

    def shortage(self, seat: Seat) -> Cause | None:
        """Why an open host cannot take even a reduced runner."""
        left, least = self.left(seat), self.offer.least
        if seat.left_disk < self.offer.disk_mb:
            return "low_disk" if seat.disk < self.offer.disk_mb else "at_capacity"
        if left.memory_mb < least.memory_mb:
            ours = seat.booked_memory < least.memory_mb or seat.starting
            return "short_memory" if ours else "memory_taken"
        if left.cpus < least.cpus:
            return "short_cpu"
        return None if covers(left, self.bars[1]) else "history"


Head = tuple[tuple[object, ...], int, Rank, Seat, Dish]  # A key, a tie-break, the rank as it was.


class Tier:
    """The dishes of one score, and a heap of each one's best host.

    A host that got worse is put right when it comes to the top, and one that got better is pushed
    again. So no dish's best is ever better than its entry, and a top that is current is the best.
    """

    __slots__ = ("_dishes", "_heads", "_level", "_order", "_reduced", "_seen")

    def __init__(
        self, level: Level, dishes: dict[Group, Dish], order: HostOrder, reduced: bool
    ) -> None:
        self._level, self._dishes, self._order, self._reduced = level, dishes, order, reduced
        self._heads: list[Head] = []
        self._seen = -RISES_KEPT - 1

    def best(self, skip: Container[str]) -> Head | None:
        if self._seen != self._level.rises:
            self._catch_up()
        heads = self._heads
        while heads:
            _, _, rank, seat, dish = heads[0]
            if rank is seat.rank:
                if seat.id not in skip:
                    return heads[0]
                others = (self._head(it, skip) for it in self._dishes.values())
                return min(filter(None, others), default=None)
            if fresh := self._head(dish):
                heapq.heapreplace(heads, fresh)
            else:
                heapq.heappop(heads)
        return None

    def _catch_up(self) -> None:
        level, dishes = self._level, self._dishes
        behind, self._seen = level.rises - self._seen, level.rises
        if behind > RISES_KEPT or len(self._heads) > 2 * len(dishes):
            self._heads = sorted(filter(None, map(self._head, dishes.values())))
            return
        for group in dict.fromkeys(islice(level.risen, behind)):
            if group in dishes and (head := self._head(dishes[group])):
                heapq.heappush(self._heads, head)

    def _head(self, dish: Dish, skip: Container[str] = ()) -> Head | None:
        (cpus, memory_mb), disk_mb, order = (
            dish.bars[self._reduced],
            dish.offer.disk_mb,
            self._order,
        )
        for rank in dish.group.open:
            spare, fewer_free, id, seat = rank
            if (
                seat.left_cpus < cpus
                or seat.left_disk < disk_mb
                or (seat.left_memory < memory_mb and dish.memory_left(seat) < memory_mb)
                or id in skip
            ):
                continue
            after = spare - dish.costs if order == "best_fit" else spare + dish.costs
            key: tuple[object, ...] = ((after + 5e-8) // 1e-7, fewer_free, id)
            if order == "largest_standard":
                key = (-dish.charge.cpus, -dish.charge.memory_mb, *key)
            return key, next(_serial), rank, seat, dish
        return None


class Menu:
    """Good until a group comes or goes."""

    def __init__(self, wish: Wish, ledger: Ledger, order: HostOrder) -> None:
        self.wish = wish
        self.dishes: dict[Group, Dish] = {}
        self._excluded: list[tuple[Group, Cause]] = []
        for shape, group in ledger.groups.items():
            offer = offer_for(wish.appetite, shape)
            if not wish.platform.admits(shape.platform):  # No other change would help.
                self._excluded.append((group, "platform"))
            elif isinstance(offer, Exclusion):
                self._excluded.append((group, CAUSES[offer.code]))
            else:
                self.dishes[group] = Dish(wish, group, offer)
        ranked = sorted(self.dishes.values(), key=lambda dish: -dish.group.shape.score)
        levels = [
            (level, {dish.group: dish for dish in dishes})
            for level, dishes in groupby(ranked, lambda dish: dish.group.level)
        ]
        reducible = any(dish.bars[0] != dish.bars[1] for dish in ranked)
        self._tiers = [
            Tier(level, dishes, order, reduced)
            for reduced in (False, True)[: 1 + reducible]
            for level, dishes in levels
        ]

    def choose(self, skip: Container[str] = ()) -> tuple[Seat, Dish] | None:
        for tier in self._tiers:
            if head := tier.best(skip):
                _, _, _, seat, dish = head
                return seat, dish
        return None

    def allocation(self, seat: Seat, dish: Dish) -> Allocation:
        appetite, shape, (cpus, memory_mb) = self.wish.appetite, dish.group.shape, dish.charge
        if seat.left_cpus < cpus or dish.memory_left(seat) < memory_mb:
            smaller = reduced_to(dish.offer._replace(charge=dish.charge), dish.left(seat))
            return allocate(appetite, shape, dish.offer, smaller)
        if not dish.allocation:
            dish.allocation = allocate(appetite, shape, dish.offer, dish.charge)
        return dish.allocation

    def takes(self, seat: Seat) -> bool:
        dish = self.dishes.get(seat.group) if seat.group and seat.rank else None
        return dish is not None and not dish.shortage(seat)

    def causes(self) -> Counter[Cause]:
        """Counts every host under the first test that it fails. One that fails none is kept."""
        counts = Counter[Cause]()
        for group, cause in self._excluded:
            counts[cause] += group.seats
        for group, dish in self.dishes.items():
            counts.update(group.closed)
            for _, _, _, seat in group.open:
                counts[dish.shortage(seat) or "kept"] += 1
        return +counts
