"""A host never runs more runners than its capacity."""

from actors.model.host import Host
from actors.model.pool import Pool
from zoomies.sim.checkers.checker import Checker, Scene
from zoomies.sim.pretend import PretendRunner
from zoomies.sim.testbed import SimHost


class Capacity(Checker):
    name = "capacity"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._most: dict[str, int] = {}  # A runner may have been placed before a cut.

    def configured(self, document: Host | Pool) -> None:
        if isinstance(document, Host):
            capacity = 0 if document.cordoned else document.capacity
            self._most[document.id] = max(self._most.get(document.id, 0), capacity)

    def started(self, host: SimHost, runner: PretendRunner) -> None:
        if (count := len(host.engine.containers)) > (most := self._most[host.id]):
            self.broken(f"{host.name} runs {count} runners, and may run {most}")
