"""The runners on a host are never charged more CPU or memory than it has beyond its reserves."""

from actors.model.host import Host
from actors.model.pool import Pool
from actors.model.units import format_cpus, format_memory
from actors.sizing.shape import Size, allocatable_of
from zoomies.sim.checkers.checker import Checker, Scene
from zoomies.sim.pretend import PretendRunner
from zoomies.sim.testbed import SimHost


class Reservations(Checker):
    name = "reservations"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._most: dict[str, Size] = {}  # A runner may have been placed before a reserve grew.

    def configured(self, document: Host | Pool) -> None:
        if isinstance(document, Host):
            earlier = self._most.get(document.id, Size())
            self._most[document.id] = Size(*map(max, earlier, allocatable_of(document)))

    def started(self, host: SimHost, runner: PretendRunner) -> None:
        charges = [it.launch.workload.allocation for it in host.engine.alive]
        charged = Size(sum(it.cpus for it in charges), sum(it.memory_mb for it in charges))
        shows = format_cpus, format_memory
        for taken, most, show in zip(charged, self._most[host.id], shows, strict=True):
            if taken > most:
                self.broken(f"the runners on {host.name} take {show(taken)} of {show(most)}")
