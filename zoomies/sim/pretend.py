"""A machine and an engine that run nothing, for the real agent actor to drive.

What a pretend runner does between its start and its end is up to whoever builds on this.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import trio

from actors.model.frames import Launch, Prewarm, Usage, Workload
from actors.model.host import Machine
from actors.model.ports.machine import ContainerUsage, Engine, Scratch
from actors.model.runner import Exit, Limits
from actors.model.settings import Backend

STAMP = "2000-01-01 00:00:00Z: "
INTERRUPTED = 130


@dataclass(slots=True, eq=False)
class PretendRunner:
    launch: Launch
    lines: list[str] = field(default_factory=list)
    exit: Exit | None = None
    ended: trio.Event = field(default_factory=trio.Event)
    on_line: Callable[[str], None] | None = None

    def say(self, words: str) -> None:
        """Prints a line as the runner program would."""
        self.lines.append(STAMP + words)
        if self.on_line:
            self.on_line(self.lines[-1])


class PretendEngine:
    def __init__(self) -> None:
        self.runners: dict[str, PretendRunner] = {}  # By id, until they are removed.

    def started(self, runner: PretendRunner) -> None:
        runner.say("Listening for Jobs")

    def stopped(self, runner: PretendRunner) -> None:
        """The agent stopped or removed a runner that was still running."""
        self.end(runner, Exit(INTERRUPTED))

    def end(self, runner: PretendRunner, exit: Exit) -> None:
        runner.exit = runner.exit or exit
        runner.ended.set()

    async def adopt(self) -> list[Workload]:
        return [runner.launch.workload for runner in self.runners.values()]

    async def start(self, launch: Launch) -> str:
        runner = self.runners[launch.workload.id] = PretendRunner(launch)
        self.started(runner)
        return launch.image

    async def follow(self, runner_id: str, on_line: Callable[[str], None]) -> Exit:
        if not (runner := self.runners.get(runner_id)):
            return Exit()
        for line in runner.lines:
            on_line(line)
        runner.on_line = on_line
        await runner.ended.wait()
        return runner.exit or Exit()

    async def log(self, runner_id: str, last: int | None = None) -> list[str]:
        runner = self.runners.get(runner_id)
        return runner.lines[-(last or 0) :] if runner else []

    async def stop(self, runner_id: str) -> None:
        if (runner := self.runners.get(runner_id)) and not runner.exit:
            self.stopped(runner)

    async def remove(self, runner_id: str) -> None:
        await self.stop(runner_id)
        self.runners.pop(runner_id, None)

    async def prewarm(self, order: Prewarm, on_progress: Callable[[int], None]) -> str:
        return order.image

    async def measure(self, runner_id: str) -> tuple[ContainerUsage, ContainerUsage | None] | None:
        return None

    async def has_docker_client(self, runner_id: str) -> bool | None:
        return None

    async def scratch(self, runner_id: str) -> Scratch:
        return Scratch()

    async def limit(self, runner_id: str, runner: Limits, sidecar: Limits) -> None:
        return None


class PretendSite:
    """Whoever sets `machine` or `usage` calls `changed`."""

    def __init__(self, machine: Machine, engine: Engine) -> None:
        self.machine = machine
        self.usage: Usage | None = None
        self.changed: Callable[[], None] = lambda: None
        self._engine = engine

    def engine(self, backend: Backend) -> Engine:
        return self._engine

    async def watch(self, changed: Callable[[], None]) -> None:
        self.changed = changed
        await trio.sleep_forever()
