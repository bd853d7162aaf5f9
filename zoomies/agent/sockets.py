"""Finds the container engines of this machine, and says why there is none."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import trio

from actors.model.ports.machine import EngineError
from actors.model.settings import Backend
from transport.engine.client import Client
from transport.engine.daemon import Daemon, describe, ping, socket_of
from transport.engine.portal import Portal

ENGINES: tuple[Backend, ...] = ("docker", "podman")
RECHECK = 30.0
RETRY = 4.0
_START = {
    "docker": "install and start Docker",
    "podman": "run `systemctl --user enable --now podman.socket`",
}


def usual_addresses() -> list[tuple[Backend, str]]:
    """Rootless first. The backend is only what is expected there: the engine has the last word."""
    if os.name == "nt":
        return []
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    named = os.environ.get("DOCKER_HOST")
    usual: list[tuple[Backend, str]] = [
        ("docker", f"unix://{runtime}/docker.sock"),
        ("podman", f"unix://{runtime}/podman/podman.sock"),
        ("docker", f"unix://{Path('~').expanduser()}/.docker/run/docker.sock"),
        ("docker", "unix:///var/run/docker.sock"),
        ("podman", "unix:///run/podman/podman.sock"),
    ]
    return [("docker", named), *usual] if named else usual


@dataclass(slots=True)
class Endpoint:
    expected: Backend | None
    client: Client
    daemon: Daemon | None = None  # As it last described itself.
    fault: str = ""
    missing: bool = False
    socket: tuple[int, int] | None = None
    due: float = 0.0

    @property
    def shares_files(self) -> bool:
        """Whether a path means the same to agent and engine, unlike across a container or a VM."""
        local = socket_of(self.client.address)
        return bool(local and self.daemon and os.access(self.daemon.root, os.F_OK))

    async def probe(self) -> None:
        """Asks nothing of the engine until it is due, or its socket has changed."""
        path, socket = socket_of(self.client.address), None
        if path:
            with contextlib.suppress(OSError):
                status = path.stat()
                socket = (status.st_ino, status.st_ctime_ns)
        if socket == self.socket and trio.current_time() < self.due:
            return
        self.missing = bool(path and not socket)
        try:
            if self.missing:
                raise EngineError(f"there is no socket at {path}")
            if path and not os.access(path, os.R_OK | os.W_OK):
                raise EngineError(
                    f"the agent's account may not use {path}; add it to the group that owns the "
                    "socket, and restart the agent"
                )
            if self.daemon and not self.fault and socket == self.socket:
                await ping(self.client)
            else:
                self.daemon = await describe(self.client)
            self.fault = ""
        except EngineError as error:
            self.fault = str(error)
        self.socket = socket
        self.due = trio.current_time() + (RETRY if self.fault else RECHECK)


class Sockets:
    def __init__(self, portal: Portal, docker_host: str) -> None:
        address = f"unix://{docker_host}" if docker_host.startswith("/") else docker_host
        places = [(None, address)] if address else usual_addresses()
        self._endpoints = [Endpoint(expected, Client(portal, at)) for expected, at in places]
        # A backend keeps the first engine that answered for it, since its runners are there.
        self.found: dict[Backend, Endpoint] = {}

    async def probe(self) -> None:
        for endpoint in self._endpoints:
            if endpoint.expected not in self.found or endpoint in self.found.values():
                await endpoint.probe()
                if endpoint.daemon:
                    self.found.setdefault(endpoint.daemon.backend, endpoint)

    def unavailable(self) -> dict[Backend, str]:
        return {backend: why[:2000] for backend in ENGINES if (why := self._why_not(backend))}

    def _why_not(self, backend: Backend) -> str:
        if backend in self.found:
            return self.found[backend].fault
        tried = [it for it in self._endpoints if it.expected in (None, backend)]
        for endpoint in tried:
            if endpoint.daemon:
                return f"the engine at {endpoint.client.address} is {endpoint.daemon.backend}"
            if endpoint.expected is None:
                return f"{endpoint.fault}; start the engine, or correct agent.docker_host"
            if not endpoint.missing:
                return endpoint.fault
        if not tried:
            return "a Windows host offers only the process backend; set agent.backend to process"
        places = " or ".join(str(socket_of(it.client.address)) for it in tried)
        return f"there is no socket at {places}; {_START[backend]}, or set agent.docker_host"
