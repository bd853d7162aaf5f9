"""The choice of a host for one kind of runner.

The highest pin or score wins, then the fleet's host order, then the most free slots, then the id.
A host that holds the full charge always beats one that holds only a reduced runner.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from itertools import groupby
from typing import NamedTuple

from actors.model.platform import Platform
from actors.model.runner import Allocation
from actors.model.settings import HostOrder
from actors.model.views import Cause
from actors.placement.ledger import Group, Ledger, Level, Seat, part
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


class Wish(NamedTuple):
    appetite: Appetite
    platform: Platform
    need: Size  # From the history of the waiting jobs.


class Dish:
    """The runner's cost in one group. `spent` is the group's `gains` when it last had no room."""

    __slots__ = ("allocation", "bars", "charge", "costs", "group", "offer", "shared", "spent")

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
        self.spent = [-1, -1]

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


class Tier:
    __slots__ = ("dishes", "level", "spent")

    def __init__(self, level: Level, dishes: list[Dish]) -> None:
        self.level, self.dishes, self.spent = level, dishes, [-1, -1]


class Menu:
    """Good until a group comes or goes."""

    def __init__(self, wish: Wish, ledger: Ledger, order: HostOrder) -> None:
        self.wish = wish
        self.dishes: dict[Group, Dish] = {}
        self._excluded: list[tuple[Group, Cause]] = []
        self._order = order
        for shape, group in ledger.groups.items():
            offer = offer_for(wish.appetite, shape)
            if not wish.platform.admits(shape.platform):  # No other change would help.
                self._excluded.append((group, "platform"))
            elif isinstance(offer, Exclusion):
                self._excluded.append((group, CAUSES[offer.code]))
            else:
                self.dishes[group] = Dish(wish, group, offer)
        ranked = sorted(self.dishes.values(), key=lambda dish: -dish.group.shape.score)
        by_level = groupby(ranked, lambda dish: dish.group.level)
        self._tiers = [Tier(level, list(dishes)) for level, dishes in by_level]
        self._reducible = any(dish.bars[0] != dish.bars[1] for dish in ranked)

    def choose(self, skip: Container[str] = ()) -> tuple[Seat, Dish] | None:
        return self._best(0, skip) or (self._best(1, skip) if self._reducible else None)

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
            for rank in group.open:
                counts[dish.shortage(rank[3]) or "kept"] += 1
        return +counts

    def _best(self, reduced: int, skip: Container[str]) -> tuple[Seat, Dish] | None:
        sign, by_size = -1 if self._order == "best_fit" else 1, self._order == "largest_standard"
        for tier in self._tiers:
            if tier.spent[reduced] == tier.level.gains:
                continue
            best, best_key, all_spent = None, None, True
            for dish in tier.dishes:
                group = dish.group
                if dish.spent[reduced] == group.gains:
                    continue
                (cpus, memory_mb), disk_mb, spent = dish.bars[reduced], dish.offer.disk_mb, True
                for spare, fewer_free, id, seat in group.open:
                    if (
                        seat.left_cpus < cpus
                        or seat.left_disk < disk_mb
                        or (seat.left_memory < memory_mb and dish.memory_left(seat) < memory_mb)
                    ):
                        continue
                    spent = all_spent = False
                    if id in skip:
                        continue
                    size = (-dish.charge.cpus, -dish.charge.memory_mb) if by_size else ()
                    key = size, (spare + sign * dish.costs + 5e-8) // 1e-7, fewer_free, id
                    if best_key is None or key < best_key:
                        best, best_key = (seat, dish), key
                    break
                if spent:
                    dish.spent[reduced] = group.gains
            if best:
                return best
            if all_spent:
                tier.spent[reduced] = tier.level.gains
        return None
