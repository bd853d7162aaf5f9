"""The reservation ledger, and the index of the hosts that have a slot free.

Hosts of one shape form a group. Within it every pool's runner costs the same, so one sorted list
serves all pools, and a placement looks at the head of a few lists and not at every host.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import Counter, deque
from typing import NamedTuple

from actors.model.host import Host
from actors.model.runner import Allocation
from actors.model.views import Cause, Committed
from actors.placement.messages import HostView
from actors.sizing.shape import UNBOUNDED, Shape, reserve_of, spare_disk, throttled_slots

RISES_KEPT = 256
Rank = tuple[float, int, str, "Seat"]


class Level:
    """The groups of one score. One rises when a host of it gains room or moves up its list."""

    __slots__ = ("risen", "rises")

    def __init__(self) -> None:
        self.rises = 0
        self.risen: deque[Group] = deque(maxlen=RISES_KEPT)  # The newest first.

    def note(self, group: Group) -> None:
        self.rises += 1
        self.risen.appendleft(group)


class Group:
    __slots__ = ("closed", "level", "open", "seats", "shape")

    def __init__(self, shape: Shape, level: Level) -> None:
        self.shape = shape
        self.level = level
        self.seats = 0
        self.open: list[Rank] = []
        self.closed: Counter[Cause] = Counter()


class Reservation(NamedTuple):
    pool_id: str
    seat: Seat
    allocation: Allocation


class Seat:
    """One host in the ledger. The `left` figures are what a new runner may take."""

    __slots__ = (
        "booked_memory", "cause", "committed", "disk", "free", "group", "host", "id", "left_cpus",
        "left_disk", "left_memory", "rank", "reservations", "reserve_mb", "starting",
        "starting_mb", "view",
    )  # fmt: skip

    def __init__(self, id: str) -> None:
        self.id = id
        self.host: Host | None = None
        self.group: Group | None = None
        self.view = HostView(id)
        self.committed = Committed()
        self.reservations: dict[str, Reservation] = {}
        self.starting = self.starting_mb = self.reserve_mb = self.disk = 0
        self.free = self.left_cpus = self.left_memory = self.booked_memory = self.left_disk = 0
        self.cause: Cause | None = None
        self.rank: Rank | None = None


class Ledger:
    def __init__(self) -> None:
        self.seats: dict[str, Seat] = {}
        self.groups: dict[Shape, Group] = {}
        self.reservations: dict[str, Reservation] = {}
        self.gained: dict[str, Seat] = {}  # Emptied by whoever acts on it.
        self.packing = False  # Whether the fullest host comes first.
        self.regrouped = 0  # Counts the times that a group came or went.
        self._levels: dict[int, Level] = {}

    def seat(self, host_id: str) -> Seat:
        return self.seats.get(host_id) or self.seats.setdefault(host_id, Seat(host_id))

    def set_host(self, host: Host, shape: Shape) -> None:
        seat = self.seat(host.id)
        if not (group := self.groups.get(shape)):
            group = self.groups[shape] = Group(shape, self._levels.setdefault(shape.score, Level()))
            self.regrouped += 1
        group.seats += 1
        self._leave(seat)
        seat.host, seat.group, seat.reserve_mb = host, group, reserve_of(host).memory_mb
        self.set_view(seat.view)
        self._gain(seat)

    def drop_host(self, host_id: str) -> None:
        if seat := self.seats.pop(host_id, None):
            self._leave(seat)

    def set_view(self, view: HostView) -> None:
        seat = self.seat(view.host_id)
        for allocation in seat.view.strays:
            _book(seat.committed, allocation, -1)
        for allocation in view.strays:
            _book(seat.committed, allocation, 1)
        starting = [it.allocation for id, it in seat.reservations.items() if id not in view.online]
        seat.view, seat.starting = view, len(starting)
        seat.starting_mb = sum(allocation.memory_mb for allocation in starting)
        seat.disk = spare_disk(seat.host, view.disk_free_mb) if seat.host else 0
        was_open, cpus, memory = seat.rank, seat.left_cpus, seat.left_memory
        booked, disk = seat.booked_memory, seat.left_disk
        self._reindex(seat)
        more_memory = seat.left_memory > memory or seat.booked_memory > booked
        if not was_open or more_memory or seat.left_cpus > cpus or seat.left_disk > disk:
            self._gain(seat)

    def reserve(self, runner_id: str, pool_id: str, seat: Seat, allocation: Allocation) -> None:
        reservation = Reservation(pool_id, seat, allocation)
        self.reservations[runner_id] = seat.reservations[runner_id] = reservation
        self._charge(runner_id, reservation, 1)

    def release(self, runner_id: str) -> None:
        if reservation := self.reservations.pop(runner_id, None):
            del reservation.seat.reservations[runner_id]
            self._charge(runner_id, reservation, -1)
            self._gain(reservation.seat)

    def reopen(self, seat: Seat) -> None:
        """Tells of room that was there all along, and was not to be had."""
        self._gain(seat)

    def _charge(self, runner_id: str, reservation: Reservation, sign: int) -> None:
        _, seat, allocation = reservation
        _book(seat.committed, allocation, sign)
        if runner_id not in seat.view.online:
            seat.starting += sign
            seat.starting_mb += sign * allocation.memory_mb
        self._reindex(seat)

    def _gain(self, seat: Seat) -> None:
        if seat.rank and seat.group:
            seat.group.level.note(seat.group)
            self.gained[seat.id] = seat

    def _leave(self, seat: Seat) -> None:
        if group := seat.group:
            _unindex(seat, group)
            seat.group = None
            group.seats -= 1
            if not group.seats:
                del self.groups[group.shape]
                self.regrouped += 1

    def _reindex(self, seat: Seat) -> None:
        group, view, committed = seat.group, seat.view, seat.committed
        if not group or not seat.host:
            return
        was = seat.rank
        _unindex(seat, group)
        shape = group.shape
        cpus, memory_mb = shape.allocatable
        slots = throttled_slots(shape.slots, view.rung) if view.rung else shape.slots
        seat.free = slots - committed.runners
        seat.left_cpus = cpus - committed.cpus
        seat.left_disk = seat.disk - committed.disk_mb
        left = seat.booked_memory = memory_mb - committed.memory_mb - view.lent_memory_mb
        if view.memory_available_mb is not None:
            left = min(left, view.memory_available_mb - seat.reserve_mb - seat.starting_mb)
        seat.left_memory = left
        seat.cause = _closed(seat, seat.host, shape)
        if seat.cause:
            group.closed[seat.cause] += 1
            return
        by_slot = seat.free / shape.slots
        spare = part(seat.left_cpus, cpus, by_slot) + part(left, memory_mb, by_slot)
        seat.rank = (round(spare if self.packing else -spare, 9), -seat.free, seat.id, seat)
        insort(group.open, seat.rank)
        if not was or seat.rank < was:
            group.level.note(group)


def part(amount: int, allocatable: int, otherwise: float) -> float:
    """`amount` as a part of a host. In a figure that it never reported, slots stand in."""
    return amount / allocatable if 0 < allocatable < UNBOUNDED else otherwise


def _closed(seat: Seat, host: Host, shape: Shape) -> Cause | None:
    """Why the host takes no runner of any pool just now."""
    view = seat.view
    if view.closed in ("unhealthy", "incompatible"):
        return view.closed
    if host.cordoned:
        return "cordoned"
    if not shape.slots:
        return "profile" if host.capacity else "paused"
    if seat.disk <= 0:
        return "low_disk"
    if seat.free <= 0:
        return "throttled" if view.rung else "at_capacity"
    return view.closed or ("starting" if view.hot and seat.starting else None)


def _unindex(seat: Seat, group: Group) -> None:
    if seat.rank:
        del group.open[bisect_left(group.open, seat.rank)]
    elif seat.cause:
        group.closed[seat.cause] -= 1
    seat.rank = seat.cause = None


def _book(committed: Committed, allocation: Allocation, sign: int) -> None:
    committed.runners += sign
    committed.cpus += sign * allocation.cpus
    committed.memory_mb += sign * allocation.memory_mb
    committed.disk_mb += sign * allocation.disk_mb
