"""Draws up the terms within which a host's agent throttles and lends."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from actors.host.ladder import Ladder, cpu_factor, reason
from actors.model.frames import Burst, Observed, Terms
from actors.model.host import Host
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.sizing.appetite import appetite_of
from actors.sizing.bursts import burst_of
from actors.sizing.offer import Offer, offer_for
from actors.sizing.shape import UNBOUNDED, Size, reserve_of, shape_of


class Drafter:
    """Good for one snapshot."""

    def __init__(self, host: Host, snapshot: Snapshot) -> None:
        self._host, self._snapshot = host, snapshot
        self._shape, self._reserve_mb = shape_of(host), reserve_of(host).memory_mb
        self._bursts: dict[str, Burst] = {}

    def terms(self, pool_ids: Iterable[str], factor: float, pressed: bool, queued: Size) -> Terms:
        pools, cpus = self._snapshot.pools, self._shape.allocatable.cpus
        here = [id for id in dict.fromkeys(pool_ids) if id in pools]
        for id in here:
            if id not in self._bursts:
                self._bursts[id] = burst_of(pools[id], self._host)
        return Terms(
            0 if cpus == UNBOUNDED else cpus,
            self._reserve_mb,
            factor,
            pressed,
            queued.cpus,
            queued.memory_mb,
            tuple(self._bursts[id] for id in here),
        )

    def throttle(self, ladder: Ladder, runners: Iterable[Observed]) -> tuple[float, str]:
        """The part of its CPU that a runner keeps, and the throttle in words."""
        if not ladder.rung:
            return 1.0, ""
        sizes = (it.workload.allocation.given.cpus for it in runners if it.phase != "ended")
        shape, smallest = self._shape, min(filter(None, sizes), default=0)
        factor = cpu_factor(ladder.rung, shape.minimum.cpus, smallest)
        containers = any(backend != "process" for backend in shape.backends)
        return factor, reason(ladder, shape.slots, factor, containers)

    def queued(self, board: Board) -> Size:
        """The largest runner that a waiting job could have here.

        A job whose runner is already starting is left out, since that runner is counted itself.
        """
        largest = Size()
        for pool_id, charge in self._charges.items():
            status = board.pools.get(pool_id)
            if status and status.queued and (status.desired > status.live or status.at_maximum):
                largest = Size(*map(max, largest, charge))
        return largest

    @cached_property
    def _charges(self) -> dict[str, Size]:
        snapshot = self._snapshot
        offers = (
            (pool.id, offer_for(appetite_of(pool, snapshot.settings), self._shape))
            for pool in snapshot.pools.values()
            if pool.active and not self._host.cordoned
        )
        return {id: offer.charge for id, offer in offers if isinstance(offer, Offer)}


def is_covered(new: Terms, old: Terms) -> bool:
    """Whether `new` only leaves out some of the pools in `old`."""
    return all(it in old.bursts for it in new.bursts) and replace(new, bursts=old.bursts) == old
