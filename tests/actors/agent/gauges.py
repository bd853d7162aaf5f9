"""Gives a simulated host samples and container counters that a test sets by hand."""

from collections import defaultdict
from dataclasses import dataclass, replace

import trio

from actors.model.frames import Usage
from actors.model.ports.machine import ContainerUsage, EngineError, Scratch
from actors.model.runner import Limits


@dataclass
class Container:
    limits: Limits
    wants: float = 0.0  # CPUs.
    memory_mb: int = 100
    seconds: float = 0.0
    throttled: int = 0
    read_at: float | None = None

    def advance(self):
        now, quota = trio.current_time(), self.limits.cpus / 100 or 1e9
        if self.read_at is not None and now > self.read_at:
            self.seconds += min(self.wants, quota) * (now - self.read_at)
            self.throttled += self.wants > quota
        self.read_at = now
        return ContainerUsage(self.seconds, self.throttled, self.memory_mb, self.limits.memory_mb)


class Gauges:
    def __init__(self, host, measures=True):
        self.host, self.measures = host, measures
        self.containers = {}  # By runner id: the runner's, and any sidecar's.
        self.calls = defaultdict(int)
        self.history = []  # Each start and change, with every quota on the host after it.
        self.refuses = False
        self.latency = 0.0
        self.folders = Scratch()
        self._start = host.engine.start
        for name in ("start", "measure", "limit", "scratch"):
            setattr(host.engine, name, getattr(self, name))
        self.calm()

    def calm(self):
        self.host.site.usage = Usage(10, 0, 0.5, self.host.site.machine.memory_mb * 9 // 10)
        self.host.site.changed()

    def sample(self, **figures):
        self.host.site.usage = replace(self.host.site.usage or Usage(), **figures)
        self.host.site.changed()

    def blind(self):
        self.host.site.usage = None
        self.host.site.changed()

    def of(self, job, part=0):
        (id,) = (
            id
            for id, it in self.host.engine.runners.items()
            if it.launch.workload.name == job.runner.name
        )
        return self.containers[id][part]

    def work(self, job, cpus, part=0):
        self.of(job, part).advance()
        self.of(job, part).wants = cpus

    def quotas(self):
        live = (it for id, it in self.containers.items() if id in self.host.engine.runners)
        return sorted(sum(part.limits.cpus for part in parts) for parts in live)

    async def start(self, launch):
        allocation = launch.workload.allocation
        parts = [allocation.runner, *[allocation.sidecar] * (launch.docker_mode == "dind")]
        self.containers[launch.workload.id] = [Container(it) for it in parts]
        image = await self._start(launch)
        self.history.append(("start", self.quotas()))
        return image

    async def measure(self, runner_id):
        self.calls["measure"] += 1
        if not self.measures:
            return None
        runner, *sidecar = (it.advance() for it in self.containers[runner_id])
        return runner, next(iter(sidecar), None)

    async def scratch(self, runner_id):
        self.calls["scratch"] += 1
        return self.folders

    async def limit(self, runner_id, runner, sidecar):
        self.calls["limit"] += 1
        await trio.sleep(self.latency)
        if self.refuses:
            raise EngineError("the engine is not answering")
        for container, new in zip(self.containers[runner_id], (runner, sidecar), strict=False):
            container.advance()
            old = container.limits
            assert not 0 < new.memory_mb < old.memory_mb
            container.limits = Limits(
                new.cpus or old.cpus, new.memory_mb or old.memory_mb, new.swap_mb or old.swap_mb
            )
        self.history.append(("limit", self.quotas()))


async def gauged_host(yard, measures=True, **fields):
    """8 CPUs and 16 GB, which keeps 819 MB and gives each of four runners 1.87 CPU and 3891 MB."""
    host = await yard.host(**{"cpus": 8, "memory_mb": 16384, "capacity": 4} | fields)
    gauges = Gauges(host, measures)
    await yard.wait()
    return gauges


def status(yard, gauges):
    return yard.fleet.board.hosts[gauges.host.id]


async def restart_agent(yard, host):
    yard.crashes_expected = True
    host.agent.crash(RuntimeError("the agent was killed"))
    await yard.wait(11)
    (crash,) = yard.bed.crashes
    assert str(crash.error) == "the agent was killed"
    yard.bed.crashes.clear()
    yard.crashes_expected = False
