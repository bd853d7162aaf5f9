"""The machine under an agent, and the engines that run its runners."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from actors.model.frames import Launch, Prewarm, Usage, Workload
from actors.model.host import Machine
from actors.model.runner import Exit, Limits
from actors.model.settings import Backend


class EngineError(Exception):
    """An engine could not do what was asked. The message is for operators, and holds no secret."""


@dataclass(frozen=True, slots=True)
class ContainerUsage:
    cpu_seconds: float  # Since it started.
    throttled_periods: int  # Since it started.
    memory_mb: int  # Without the cache that the kernel can take back.
    memory_limit_mb: int = 0  # As it stands, with any loan. 0 is unknown.


@dataclass(frozen=True, slots=True)
class Scratch:
    """MB used in each in-memory folder. None is a folder that was not measured."""

    work: int | None = None
    tmp: int | None = None
    daemon: int | None = None
    unmeasured: str = ""  # Why, when one of them could not be.


class Engine(Protocol):
    """Any call may raise `EngineError`, and any may be cancelled without touching a runner."""

    async def adopt(self) -> list[Workload]:
        """Every runner that this agent left here, whether it is running, ended or half made."""

    async def start(self, launch: Launch) -> str:
        """Returns the id of the image, once the runner's program has been started."""

    async def follow(self, runner_id: str, on_line: Callable[[str], None]) -> Exit:
        """Feeds the runner's log from its first line, and returns once it has surely ended."""

    async def log(self, runner_id: str, last: int | None = None) -> list[str]:
        """The runner's log so far, or its last lines."""

    async def stop(self, runner_id: str) -> None:
        """Interrupts the runner, and kills it if it has not gone after a minute."""

    async def remove(self, runner_id: str) -> None:
        """Removes all that is left of a runner, half made or not. Nothing left is no error."""

    async def prewarm(self, order: Prewarm, on_progress: Callable[[int], None]) -> str:
        """Rechecks the image's tag after any waiting start, and returns the image's id."""

    async def measure(self, runner_id: str) -> tuple[ContainerUsage, ContainerUsage | None] | None:
        """The runner and its sidecar. None where nothing can be measured."""

    async def has_docker_client(self, runner_id: str) -> bool | None:
        """None when it cannot be told."""

    async def scratch(self, runner_id: str) -> Scratch: ...

    async def limit(self, runner_id: str, runner: Limits, sidecar: Limits) -> None:
        """Changes the limits of live containers. A figure of 0 is left as it is."""


class Site(Protocol):
    """The machine that an agent runs on. Reading it is free: the measuring is done in `watch`."""

    @property
    def machine(self) -> Machine:
        """The same object for as long as nothing in it has changed."""

    @property
    def usage(self) -> Usage | None:
        """The latest sample, or None if there is no recent one."""

    def engine(self, backend: Backend) -> Engine:
        """The engine of a backend that `machine` lists, or once listed."""

    async def watch(self, changed: Callable[[], None]) -> None:
        """Keeps `machine` and `usage` current for ever, and calls `changed` after either moved."""
