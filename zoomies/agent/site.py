"""The real machine under an agent: what it is, how busy it is, and the engines that it offers."""

import contextlib
import importlib.metadata
import platform
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import trio

from actors.model.frames import Usage
from actors.model.host import FEATURES, Machine
from actors.model.ports.machine import Engine
from actors.model.settings import AgentSettings, Backend
from transport.engine.accounts import jobs_share_account
from transport.engine.containers import ContainerEngine
from transport.engine.daemon import Daemon, socket_of
from transport.engine.portal import Portal
from transport.engine.processes import ProcessEngine
from zoomies.agent import hardware, sampler
from zoomies.agent.sockets import ENGINES, Sockets

INTERVAL = 2.0
STALE_AFTER = 10.0
LEAST_MEMORY_MB = 256  # The model takes a smaller figure for a slip of the unit.


@contextlib.asynccontextmanager
async def open_site(
    settings: AgentSettings, state_dir: Path, owner: str
) -> AsyncIterator["LocalSite"]:
    """A site that is probed and sampled once. `owner` marks its runners among other agents'."""
    async with contextlib.aclosing(Portal()) as portal:
        site = LocalSite(settings, state_dir, owner, portal)
        await site.probe()
        await site.sample()
        yield site


async def probe_machine(settings: AgentSettings, state_dir: Path) -> Machine:
    """The machine, for a join, before the host has an id."""
    async with open_site(settings, state_dir, "unjoined") as site:
        return site.machine


class LocalSite:
    machine: Machine

    def __init__(
        self, settings: AgentSettings, state_dir: Path, owner: str, portal: Portal
    ) -> None:
        self._settings = settings
        self._state_dir = state_dir.resolve()
        self.work_dir = Path(settings.work_dir or state_dir / "work").expanduser().resolve()
        self._owner = owner
        self._sockets = Sockets(portal, settings.docker_host)
        self._engines: dict[Backend, Engine] = {}
        self._evidence: object = None  # What `machine` was made from.
        self._disk = self.work_dir
        self._sampled_whole = False
        self._sampler = sampler.Sampler()
        self._usage: Usage | None = None
        self._sampled_at = 0.0
        if settings.backend == "process":
            self._engines["process"] = ProcessEngine(
                owner, self.work_dir, self._state_dir, settings.ca_file
            )

    @property
    def usage(self) -> Usage | None:
        return self._usage if trio.current_time() - self._sampled_at < STALE_AFTER else None

    @property
    def local_daemon(self) -> Daemon | None:
        """The engine, if its files are this machine's."""
        return next((it.daemon for it in self._sockets.found.values() if it.shares_files), None)

    def engine(self, backend: Backend) -> Engine:
        return self._engines[backend]

    async def watch(self, changed: Callable[[], None]) -> None:
        async def keep_probing() -> None:
            while True:
                await trio.sleep(INTERVAL)
                if await self.probe():
                    changed()

        # Apart, so that an engine too busy to answer does not hide the load that made it so.
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_probing)
            while True:
                await trio.sleep(INTERVAL)
                await self.sample()
                changed()

    async def sample(self) -> None:
        self._usage = await trio.to_thread.run_sync(
            self._sampler.sample, self._disk, self._sampled_whole, abandon_on_cancel=True
        )
        self._sampled_at = trio.current_time()

    async def probe(self) -> bool:
        """Whether `machine` changed."""
        if self._settings.backend == "process":
            unavailable = dict.fromkeys(ENGINES, "agent.backend is process")
        else:
            await self._sockets.probe()
            unavailable = self._sockets.unavailable()
            unavailable["process"] = "it is offered only where agent.backend is process"
        for backend, found in self._sockets.found.items():
            if backend not in self._engines and found.daemon:
                self._engines[backend] = ContainerEngine(
                    found.client,
                    found.daemon,
                    self._settings,
                    self._owner,
                    self.work_dir,
                    bool(self._settings.work_dir) and found.shares_files,
                )
        evidence = (unavailable, [it.daemon for it in self._sockets.found.values()])
        if evidence == self._evidence:
            return False
        self._evidence, self.machine = evidence, self._measure(unavailable)
        return True

    async def remeasure(self) -> None:
        """Free disk alone is no change: the samples carry that."""
        old = self.machine
        new = await trio.to_thread.run_sync(
            self._measure, dict(old.unavailable), abandon_on_cancel=True
        )
        if self.machine is old and new.model_copy(update={"disk_free_mb": old.disk_free_mb}) != old:
            self.machine = new

    def _measure(self, unavailable: dict[Backend, str]) -> Machine:
        """Runners use the engine's machine, so its figures come before this one's."""
        found = next(iter(self._sockets.found.values()), None)
        daemon = found.daemon if found else None
        cpus, memory_mb = (daemon.cpus, daemon.memory_mb) if daemon else hardware.size()
        local = not found or bool(socket_of(found.client.address))
        self._sampled_whole = local and sampler.sees(cpus, memory_mb)
        if found and daemon and found.shares_files and not self._settings.work_dir:
            self._disk = Path(daemon.root)
        disk_total_mb, disk_free_mb = hardware.disk_mb(self._disk)
        return Machine(
            os=daemon.os if daemon else platform.system().lower(),
            arch=daemon.arch if daemon else hardware.architecture(),
            backends=tuple(it for it in self._engines if it not in unavailable),
            cpus=cpus,
            memory_mb=memory_mb if memory_mb >= LEAST_MEMORY_MB else 0,
            disk_total_mb=disk_total_mb,
            disk_free_mb=disk_free_mb,
            cpu_mhz=hardware.cpu_mhz() if local else 0,
            memory_mts=hardware.memory_mts() if local else 0,
            disk_kind=hardware.disk_kind(hardware.nearest(self._disk)) if local else None,
            enforces=daemon.enforces if daemon else (),
            features=FEATURES if daemon else (),
            unavailable=unavailable,
            jobs_share_account="process" in self._engines and jobs_share_account(),
            version=importlib.metadata.version("zoomies"),
        )
