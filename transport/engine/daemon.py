"""What a container engine says about itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from actors.model.ports.machine import EngineError
from transport.engine.client import LIBPOD, Client, query

PATIENCE = 10.0
MB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Daemon:
    backend: Literal["docker", "podman"]
    os: str
    arch: str
    cpus: int
    memory_mb: int
    enforces: tuple[Literal["cpus", "memory"], ...] | None
    root: str  # Where it keeps containers, on its own machine.
    rootless: bool
    mirrors: tuple[str, ...]
    reports_oom: bool  # Before version 5, Podman calls no container OOMKilled.
    storage: str = ""
    log_driver: str = ""


def socket_of(address: str) -> Path | None:
    """None for an engine that is reached over a network."""
    return Path(address.removeprefix("unix://")) if address.startswith("unix://") else None


async def ping(client: Client) -> None:
    await client.call("reach the engine", query("_ping", "HEAD"), PATIENCE)


async def describe(client: Client) -> Daemon:
    client.renegotiate()
    version = await client.call("reach the engine", lambda docker: docker.version(), PATIENCE)
    info = await client.call("read the engine's /info", lambda it: it.system.info(), PATIENCE)
    try:
        podman = any("Podman" in part["Name"] for part in version.get("Components") or ())
        cpus, memory = info.get("CpuCfsQuota"), info.get("MemoryLimit")
        if podman:  # Its own API tells which controllers are delegated to a rootless account.
            own = await client.call("read Podman's info", query(f"{LIBPOD}/info"), PATIENCE)
            controllers = own["host"].get("cgroupControllers") or ()
            cpus, memory = "cpu" in controllers, "memory" in controllers
        can: dict[Literal["cpus", "memory"], bool | None] = {"cpus": cpus, "memory": memory}
        return Daemon(
            backend="podman" if podman else "docker",
            os=version["Os"],
            arch=version["Arch"],
            cpus=info.get("NCPU", 0),
            memory_mb=info.get("MemTotal", 0) // MB,
            enforces=None if None in can.values() else tuple(it for it in can if can[it]),
            root=info.get("DockerRootDir", ""),
            rootless="name=rootless" in (info.get("SecurityOptions") or ()),
            mirrors=tuple((info.get("RegistryConfig") or {}).get("Mirrors") or ()),
            reports_oom=not podman or int(version["Version"].partition(".")[0]) >= 5,
            storage=info.get("Driver", ""),
            log_driver=info.get("LoggingDriver", ""),
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        raise EngineError(f"{client.address} does not answer like Docker or Podman") from None
