"""The fleet's totals and problems, which every page shows.

They take a walk over every host, so all who are looking share one reading for a moment.
"""

from dataclasses import dataclass
from functools import cached_property

from trio.lowlevel import RunVar

from actors.model.snapshot import Snapshot
from actors.runtime import now
from zoomies.api.caller import Caller
from zoomies.api.operations import fleet
from zoomies.api.views.fleet import ProblemView, StatusView

SECONDS_A_HOST = 0.005  # How long a reading is kept: five seconds in a fleet of 1,000.


@dataclass
class Glance:
    _caller: Caller
    snapshot: Snapshot
    until: float

    @cached_property
    def status(self) -> StatusView:
        return fleet.status(self._caller, self.problems)

    @cached_property
    def problems(self) -> list[ProblemView]:
        return fleet.problems(self._caller)

    @cached_property
    def pressing(self) -> list[ProblemView]:
        return [it for it in self.problems if it.severity != "info"]

    def about(self, id: str) -> list[ProblemView]:
        return [it for it in self.problems if it.target.id == id]


_latest = RunVar[Glance | None]("the latest glance", default=None)


def glance(caller: Caller) -> Glance:
    latest, snapshot = _latest.get(), caller.snapshot
    if not latest or latest.snapshot is not snapshot or latest.until <= now():
        latest = Glance(caller, snapshot, now() + SECONDS_A_HOST * len(snapshot.hosts))
        _latest.set(latest)
    return latest
