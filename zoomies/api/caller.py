"""Who is asking, and the fleet that they ask. Every operation starts from one of these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from actors.config.draft import Draft
from actors.fleet import Fleet
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from zoomies.store.listings import Listings

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Caller:
    fleet: Fleet
    listings: Listings
    name: str  # As the audit log gives it.

    @property
    def snapshot(self) -> Snapshot:
        return self.fleet.snapshot

    @property
    def board(self) -> Board:
        return self.fleet.board

    async def edit(self, make: Callable[[Draft], T]) -> T:
        return await self.fleet.edit(make, by=self.name)
