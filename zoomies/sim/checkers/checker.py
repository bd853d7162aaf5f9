"""What a checker sees, and when it is asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from actors.model.event import Event
from actors.model.host import Host
from actors.model.pool import Pool
from actors.model.ports.store import Record
from actors.model.snapshot import SHELVES, Change, Snapshot
from zoomies.sim.arrivals import Arrivals
from zoomies.sim.faults import Faults
from zoomies.sim.pretend import PretendRunner
from zoomies.sim.testbed import SimHost, Testbed

MOST_OF_A_KIND = 5


@dataclass(frozen=True, slots=True)
class Violation:
    checker: str
    t: float
    message: str


@dataclass(slots=True)
class Scene:
    bed: Testbed
    arrivals: Arrivals
    faults: Faults
    config: Snapshot = field(default_factory=Snapshot)  # As the store has it.
    violations: list[Violation] = field(default_factory=list)

    def stored(self, records: Sequence[Record]) -> list[Host | Pool]:
        """Follows a commit, and returns the hosts and pools in it."""
        documents = tuple(it for it in records if type(it) in SHELVES)
        if documents:
            self.config = self.config.after(Change(documents))  # type: ignore[arg-type]
        return [it for it in documents if isinstance(it, Host | Pool)]


class Checker:
    name: ClassVar[str]

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._said: set[str] = set()

    def configured(self, document: Host | Pool) -> None:
        """A host or a pool was stored."""

    def started(self, host: SimHost, runner: PretendRunner) -> None:
        """An agent has just started a runner."""

    def limited(self, host: SimHost, runner: PretendRunner) -> None:
        """An agent has just changed a runner's limits."""

    def stopping(self, host: SimHost, runner: PretendRunner) -> None:
        """An agent is about to stop a runner that still runs."""

    def audited(self, event: Event) -> None:
        """An event of a route was stored."""

    def look(self) -> None:
        """Called every few minutes, at a moment when no actor has mail."""

    def unsettled(self) -> str | None:
        """After the run: what has yet to be put right. If it never is, that is a violation."""
        return None

    def broken(self, message: str) -> None:
        if message not in self._said and len(self._said) < MOST_OF_A_KIND:
            self._said.add(message)
            t = round(self.scene.arrivals.elapsed, 3)
            self.scene.violations.append(Violation(self.name, t, message))
