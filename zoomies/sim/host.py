"""A simulated host: a pretend machine for the real agent, whose runners talk to the stand-in."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from actors.model.frames import Launch, Usage
from actors.model.host import Machine
from actors.model.ports.machine import ContainerUsage
from actors.model.runner import Exit, Limits
from actors.runtime import now, reached
from zoomies.sim import github
from zoomies.sim.agenda import Agenda
from zoomies.sim.footprint import Container, containers_of, occupy
from zoomies.sim.pretend import PretendEngine, PretendRunner, PretendSite

DELETED = "The runner registration has been deleted from the server"
KILLED = 137
SAMPLE_LIFE = 1.0  # As on a real machine, a new limit shows in the next sample and not in this.


class SimEngine(PretendEngine):
    """Its runners come online after `start_delay`, and exit after one job unless reusable."""

    def __init__(
        self, hub: github.StandInGitHub, agenda: Agenda, start_delay: float, memory_mb: int = 0
    ) -> None:
        super().__init__()
        self.start_delay = start_delay
        self.is_broken: Callable[[Launch], bool] = lambda launch: False
        self.tells_of_jobs = True  # Whether its runners print a line when they take a job.
        self.measures = False  # Off, the agent has nothing to sample, and time passes faster.
        self.connected: dict[str, github.Runner] = {}  # By runner id, like the next two.
        self.containers: dict[str, list[Container]] = {}
        self.in_use: dict[str, list[Container]] = {}  # Those whose job uses CPU or memory.
        self.on_start: Callable[[PretendRunner], None] = lambda runner: None
        self.on_job: Callable[[PretendRunner, github.Job], None] = lambda runner, job: None
        self.on_stop: Callable[[PretendRunner], None] = lambda runner: None  # Just before it.
        self.on_limit: Callable[[PretendRunner], None] = lambda runner: None
        self.on_usage: Callable[[], None] = lambda: None
        self._hub, self._agenda, self._memory_mb = hub, agenda, memory_mb

    @property
    def alive(self) -> list[PretendRunner]:
        return [it for it in self.runners.values() if not it.exit]

    def use(self, runner_id: str, cpus: float, memory_mb: int, duration: float) -> None:
        """The runner's job, which lasts for `duration`, has these peaks."""
        self.in_use[runner_id] = self.containers[runner_id]
        occupy(self.in_use[runner_id], cpus, memory_mb, now(), duration)
        self._agenda.after(duration / 2, partial(self._peaked, runner_id))
        self._foresee_overflow(runner_id)
        self.on_usage()

    def lose_power(self) -> None:
        for runner in self.alive:
            self.end(runner, Exit(KILLED))

    def started(self, runner: PretendRunner) -> None:
        workload = runner.launch.workload
        self.containers[workload.id] = containers_of(workload.allocation)
        self._agenda.after(self.start_delay, partial(self._connect, runner))
        self.on_start(runner)

    def stopped(self, runner: PretendRunner) -> None:
        self.on_stop(runner)
        super().stopped(runner)

    def end(self, runner: PretendRunner, exit: Exit) -> None:
        super().end(runner, exit)
        id = runner.launch.workload.id
        self.containers.pop(id, None)
        if connected := self.connected.pop(id, None):
            self._hub.disconnect(connected)
        if self.in_use.pop(id, None):
            self.on_usage()

    async def measure(self, runner_id: str) -> tuple[ContainerUsage, ContainerUsage | None] | None:
        if not (self.measures or self.in_use) or runner_id not in self.containers:
            return None
        runner, *sidecar = (it.usage(now()) for it in self.containers[runner_id])
        return runner, next(iter(sidecar), None)

    async def limit(self, runner_id: str, runner: Limits, sidecar: Limits) -> None:
        for container in self.containers.get(runner_id, ()):
            container.limit(runner if container.name == "runner" else sidecar, now())
        if runner_id in self.containers:
            self.on_limit(self.runners[runner_id])
        if runner_id in self.in_use:
            self._foresee_overflow(runner_id)
            self._agenda.after(SAMPLE_LIFE, self.on_usage)

    def memory_used(self, runner_id: str) -> int:
        return sum(it.memory_mb(now()) for it in self.in_use[runner_id])

    def _foresee_overflow(self, runner_id: str) -> None:
        for container in self.in_use[runner_id]:
            if (at := container.overflows_at) is not None:
                overflow = partial(self._overflow, runner_id, container)
                self._agenda.after(max(at - now(), 0.0), overflow)

    def _overflow(self, runner_id: str, container: Container) -> None:
        at = container.overflows_at  # Its limit may have been raised meanwhile.
        if runner_id in self.in_use and at is not None and reached(at):
            self.end(self.runners[runner_id], Exit(KILLED, oom=container.name))

    def _peaked(self, runner_id: str) -> None:
        """When the machine itself runs out, the kernel kills whatever uses most."""
        if runner_id not in self.in_use:
            return
        while 0 < self._memory_mb < sum(map(self.memory_used, self.in_use)):
            largest = max(self.in_use, key=self.memory_used)
            self.end(self.runners[largest], Exit(KILLED, oom="runner"))
        self.on_usage()

    def _connect(self, runner: PretendRunner) -> None:
        def on_job(job: github.Job) -> None:
            if self.tells_of_jobs:
                runner.say(f"Running job: {job.name}")
            self.on_job(runner, job)

        def on_rest(job: github.Job) -> None:
            if self.in_use.pop(runner.launch.workload.id, None):
                self.on_usage()
            if self.tells_of_jobs:
                runner.say(f"Job {job.name} completed with result: Succeeded")

        def on_gone(why: github.Gone) -> None:
            if why == "deleted":
                runner.say(DELETED)
            self.end(runner, Exit(0))

        if runner.exit:
            return
        if self.is_broken(runner.launch):
            self.end(runner, Exit(1))
            return
        config, name = runner.launch.jit_config, runner.launch.workload.name
        try:
            if it := runner.launch.enrolment:
                config = self._hub.enrol(it.token, name, it.labels, it.group).jit_config
        except github.ConfigRefused:
            self.end(runner, Exit(1))
            return
        try:
            connected = self._hub.connect(config, on_job, on_gone, on_rest)
        except github.ConfigRefused:
            on_gone("deleted")
            return
        if not runner.exit:
            self.connected[runner.launch.workload.id] = connected
            runner.say("Listening for Jobs")


class SimSite(PretendSite):
    """Its samples follow its runners, but for the figures that `show` overrides.

    A sample is worked out when it is read, so that no time is spent between changes.
    """

    def __init__(self, machine: Machine, engine: SimEngine) -> None:
        self._sim = engine
        self._shown: Mapping[str, Any] = {}
        super().__init__(machine, engine)
        self._idle: Usage | None = self._sample()
        self._latest: tuple[float, Usage] | None = None
        engine.on_usage = self._moved

    @property
    def usage(self) -> Usage | None:
        if not self._sim.in_use:
            return self._idle
        if not self._latest or reached(self._latest[0] + SAMPLE_LIFE):
            self._latest = now(), self._sample()
        return self._latest[1]

    @usage.setter
    def usage(self, usage: Usage | None) -> None:
        """What it says while no job uses anything."""
        self._idle = usage

    def show(self, figures: Mapping[str, Any]) -> None:
        if figures != self._shown:
            self._shown = figures
            self._idle = self._sample(idle=True)
            self._moved()

    def _moved(self) -> None:
        self._latest = None
        self.changed()

    def _sample(self, idle: bool = False) -> Usage:
        machine, in_use = self.machine, {} if idle else self._sim.in_use
        cpus = sum(it.cpus for containers in in_use.values() for it in containers)
        available = max(machine.memory_mb - sum(map(self._sim.memory_used, in_use)), 0)
        measured = Usage(
            cpu_percent=min(100 * cpus / machine.cpus, 100.0) if machine.cpus else None,
            load=cpus if machine.cpus else None,
            memory_available_mb=available if machine.memory_mb else None,
        )
        return replace(measured, **self._shown)
