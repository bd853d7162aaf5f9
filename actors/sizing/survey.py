"""What every pool would get on every host, were the hosts empty."""

from collections.abc import Iterable
from typing import NamedTuple

from actors.model.host import Host
from actors.model.pool import Pool
from actors.model.runner import Allocation
from actors.model.settings import Settings
from actors.sizing.appetite import Appetite, appetite_of
from actors.sizing.exclusion import OUT_OF_REACH, Exclusion
from actors.sizing.offer import Offer, allocate, offer_for, reduced_to, room_on
from actors.sizing.shape import Shape, Size, shape_of, spare_disk

SPLITS = {  # The sidecar's part of the CPU and of the memory.
    "even": Size(50, 50),
    "image_builds": Size(70, 50),
    "work_in_runner": Size(35, 35),
}


class Kind(NamedTuple):
    """Hosts that give every pool the same."""

    shape: Shape
    disk_mb: int
    cordoned: bool
    hosts: list[Host]


class Fit(NamedTuple):
    appetite: Appetite
    kind: Kind
    offer: Offer | Exclusion
    room: int  # On each host of the kind.

    @property
    def reached(self) -> bool:
        """Whether the pool is meant for these hosts, be they large enough or not."""
        return not isinstance(self.offer, Exclusion) or self.offer.code not in OUT_OF_REACH

    @property
    def charge(self) -> Size:
        """Of the first runner, which is a reduced one on a host too small for a whole one."""
        if isinstance(self.offer, Exclusion):
            return Size()
        return reduced_to(self.offer, self.kind.shape.allocatable)

    @property
    def allocation(self) -> Allocation | None:
        if isinstance(self.offer, Exclusion):
            return None
        return allocate(self.appetite, self.kind.shape, self.offer, self.charge)

    @property
    def excluded(self) -> str | None:
        if self.room:
            return None
        if isinstance(self.offer, Exclusion):
            return str(self.offer)
        if self.kind.cordoned:
            return "it is cordoned"
        if not self.kind.shape.slots:
            return "it is paused, at a capacity of 0"
        return (
            "it is low on disk; free some, or lower the pool's disk_gb or the host's disk reserve"
        )


class Survey:
    def __init__(self, hosts: Iterable[Host], pools: Iterable[Pool], settings: Settings) -> None:
        self.settings = settings
        selected = {key for pool in pools for key in pool.host_selector}
        kinds: dict[object, Kind] = {}
        for host in hosts:
            kind = Kind(shape_of(host, selected), spare_disk(host), host.cordoned, [])
            rest = host.runner_profile.tmpfs, host.machine.features, host.machine.jobs_share_account
            kinds.setdefault((kind[:-1], rest), kind).hosts.append(host)
        self.kinds = list(kinds.values())
        self._fits: dict[Appetite, list[Fit]] = {}

    def fits(self, pool: Pool) -> list[Fit]:
        return self._fits_of(appetite_of(pool, self.settings))

    def homes(self, pool: Pool) -> list[Fit]:
        """Its fits on the hosts that could run it, but for a cordon, a pause or a full disk."""
        return [fit for fit in self.fits(pool) if isinstance(fit.offer, Offer)]

    def room(self, pool: Pool) -> int:
        return total_room(self.fits(pool))

    def price_splits(self, pool: Pool) -> dict[str, int]:
        """The room that each preset division of a Docker-in-Docker pair leaves the pool."""
        appetite = appetite_of(pool, self.settings)
        return {
            name: total_room(self._fits_of(appetite._replace(sidecar_percent=split)))
            for name, split in SPLITS.items()
        }

    def _fits_of(self, appetite: Appetite) -> list[Fit]:
        if appetite not in self._fits:
            self._fits[appetite] = [fit_of(appetite, kind) for kind in self.kinds]
        return self._fits[appetite]


def fit_of(appetite: Appetite, kind: Kind) -> Fit:
    offer = offer_for(appetite, kind.shape)
    closed = kind.cordoned
    room = (
        room_on(offer, kind.shape, kind.disk_mb) if isinstance(offer, Offer) and not closed else 0
    )
    return Fit(appetite, kind, offer, room)


def total_room(fits: Iterable[Fit]) -> int:
    return sum(fit.room * len(fit.kind.hosts) for fit in fits)
