"""Calls to one engine's API, each with a deadline, and each failure an `EngineError`."""

import contextlib
import json
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import trio

from actors.model.ports.machine import EngineError
from transport.engine.portal import Portal

if TYPE_CHECKING:
    from aiodocker import Docker

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]
Work: TypeAlias = "Callable[[Docker], Awaitable[T]]"

PATIENCE = 120.0
LINGER = 20.0
MOST_OUTPUT = 16 * 1024
NO_ANSWER = 900  # The status that aiodocker gives to a connection that failed.
LIBPOD = "v4.0.0/libpod"  # Podman's own API, for what its Docker one lacks.


class Refused(EngineError):
    """The engine answered, with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """`doing` completes the sentence "could not ..." in a call's error."""

    def __init__(self, portal: Portal, address: str) -> None:
        self.address = address
        self._portal = portal
        self._version = "auto"

    async def call(self, doing: str, work: "Work[T]", patience: float = PATIENCE) -> T:
        return await self._run(doing, lambda docker, _: work(docker), _ignore, patience)

    async def find(self, doing: str, work: "Work[T]", patience: float = PATIENCE) -> T | None:
        """None when the engine says that there is no such thing."""
        try:
            return await self.call(doing, work, patience)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    async def make(self, doing: str, work: "Work[T]") -> T:
        """An engine finishes a request whose caller has left, so a cancelled call waits for it.

        Otherwise the thing could appear just after the clean-up that was meant to remove it.
        """
        return await self._run(doing, lambda docker, _: work(docker), _ignore, math.inf, LINGER)

    async def stream(
        self, doing: str, items: "Callable[[Docker], AsyncIterator[T]]", take: Callable[[T], None]
    ) -> None:
        async def relay(docker: "Docker", emit: Callable[[T], None]) -> None:
            async for item in items(docker):
                emit(item)

        await self._run(doing, relay, take, math.inf)

    async def inspect(self, container: str) -> Json | None:
        return await self.find(
            "inspect a container", lambda docker: docker.containers.container(container).show()
        )

    async def execute(self, container: str, command: list[str], patience: float) -> tuple[int, str]:
        """A command's exit code and the start of its output. It runs as the container's user."""

        async def work(docker: "Docker") -> tuple[int, str]:
            run, output = await docker.containers.container(container).exec(command), b""
            async with run.start(detach=False) as stream:
                while len(output) <= MOST_OUTPUT and (message := await stream.read_out()):
                    output += message.data
            code = (await run.inspect())["ExitCode"]
            return -1 if code is None else code, output[:MOST_OUTPUT].decode(errors="replace")

        return await self.call(f"run {command[0]} in a container", work, patience)

    def renegotiate(self) -> None:
        """Forgets the API version, which an upgraded engine may no longer speak."""
        self._version = "auto"

    async def _run(
        self,
        doing: str,
        work: "Callable[[Docker, Callable[[Any], None]], Awaitable[T]]",
        take: Callable[[Any], None],
        patience: float,
        linger: float = 0.0,
    ) -> T:
        async def connected(emit: Callable[[Any], None]) -> T:
            import aiodocker
            import aiohttp

            try:
                async with _session(self.address, self._version) as docker:
                    result = await work(docker, emit)
                    self._version = docker.api_version
                    return result
            except aiodocker.DockerError as error:
                message = f"could not {doing}: {error.message.strip()[:1000]}"
                if error.status == NO_ANSWER:
                    raise EngineError(message) from None
                raise Refused(message, error.status) from None
            except (aiohttp.ClientError, OSError, ValueError, KeyError, TypeError) as error:
                raise EngineError(
                    f"could not {doing}: no usable answer from {self.address} ({error})"
                ) from None

        with trio.move_on_after(patience):
            return await self._portal.run(connected, take, linger)
        raise EngineError(f"could not {doing}: {self.address} did not answer in {patience:g}s")


@contextlib.asynccontextmanager
async def _session(address: str, version: str) -> AsyncIterator["Docker"]:
    """One for each call, so that streams never use up a shared pool's 100 connections."""
    import aiodocker
    import aiohttp

    async def keep(_session: object, _context: object, end: aiohttp.TraceRequestEndParams) -> None:
        responses.callback(end.response.close)  # aiodocker leaves a cancelled stream's open.

    trace = aiohttp.TraceConfig()
    trace.on_request_end.append(keep)
    trace.freeze()
    async with aiodocker.Docker(address, api_version=version) as docker:
        docker.session.trace_configs.append(trace)
        with contextlib.ExitStack() as responses:
            yield docker


def _ignore(_: object) -> None:
    """For a call that emits nothing."""


def query(
    path: str, method: str = "GET", *, params: Json | None = None, data: Json | None = None
) -> "Work[Any]":
    """A request that aiodocker has no public, typed call for."""

    async def work(docker: "Docker") -> Any:
        async with docker._query(
            path,
            method,
            params=params,
            data=None if data is None else json.dumps(data),
            versioned_api=not path.startswith(LIBPOD),
        ) as response:
            # Podman does not always name the type, and answers some changes with plain text.
            return await (response.json(content_type=None) if method == "GET" else response.read())

    return work
