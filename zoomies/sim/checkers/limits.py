"""The three promises about live containers' limits: each is a checker of its own."""

from actors.model.runner import Limits
from zoomies.sim.checkers.checker import Checker, Scene
from zoomies.sim.pretend import PretendRunner
from zoomies.sim.testbed import SimHost


def _made_and_now(host: SimHost, runner: PretendRunner) -> list[tuple[Limits, Limits]]:
    workload = runner.launch.workload
    made = workload.allocation.runner, workload.allocation.sidecar
    containers = host.engine.containers.get(workload.id, ())
    return [(given, it.limits) for given, it in zip(made, containers, strict=False)]


class HalfQuota(Checker):
    """No CPU quota is ever below half of what its container was made with."""

    name = "half_quota"

    def limited(self, host: SimHost, runner: PretendRunner) -> None:
        for made, limits in _made_and_now(host, runner):
            if 2 * limits.cpus < made.cpus:
                self.broken(f"a quota of {made.cpus} was lowered to {limits.cpus} on {host.name}")


class MemoryKept(Checker):
    """No memory limit is ever lowered."""

    name = "memory_kept"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._highest: dict[tuple[str, int], int] = {}

    def limited(self, host: SimHost, runner: PretendRunner) -> None:
        for part, (made, limits) in enumerate(_made_and_now(host, runner)):
            key = runner.launch.workload.id, part
            if limits.memory_mb < (was := self._highest.get(key, made.memory_mb)):
                self.broken(f"{was} MB were lowered to {limits.memory_mb} on {host.name}")
            elif limits.memory_mb > was:
                self._highest[key] = limits.memory_mb


class Loans(Checker):
    """Nothing is lent that the machine does not have.

    While any CPU is lent, all quotas together fit the machine. Memory cannot be called in, so the
    limits of the runners with jobs must fit it at the moment when one of them is raised.
    """

    name = "loans"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._lent_mb: dict[str, int] = {}
        self._lenders: set[str] = set()

    def started(self, host: SimHost, runner: PretendRunner) -> None:
        if host.id in self._lenders:
            self._check_cpu(host)

    def limited(self, host: SimHost, runner: PretendRunner) -> None:
        self._lenders.add(host.id)
        self._check_cpu(host)
        id, engine = runner.launch.workload.id, host.engine
        lent = sum(it.memory_mb - made.memory_mb for made, it in _made_and_now(host, runner))
        if lent > self._lent_mb.get(id, 0):
            self._lent_mb[id] = lent
            total = sum(it.limits.memory_mb for parts in engine.in_use.values() for it in parts)
            if total > host.site.machine.memory_mb:
                self.broken(f"a loan took the busy runners of {host.name} to {total} MB")

    def _check_cpu(self, host: SimHost) -> None:
        pairs = [it for runner in host.engine.alive for it in _made_and_now(host, runner)]
        total = sum(limits.cpus for _, limits in pairs)
        if total > 100 * host.site.machine.cpus and any(b.cpus > a.cpus for a, b in pairs):
            self.broken(f"{host.name} lends CPU while its quotas come to {total / 100:g}")
