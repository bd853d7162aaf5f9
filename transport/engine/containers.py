"""Runners as Docker or Podman containers.

The engine is the only record: every part is labelled as it is made, so a new agent finds it.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import trio

from actors.model.frames import Launch, Prewarm, Workload
from actors.model.ports.machine import ContainerUsage, EngineError, Scratch
from actors.model.runner import Exit, Limits
from actors.model.settings import AgentSettings
from transport.engine import gauges, output, sidecar
from transport.engine.blueprint import WORKLOAD, Blueprint, cache_source, container_name
from transport.engine.client import PATIENCE, Client, Json, query
from transport.engine.daemon import Daemon, socket_of
from transport.engine.folders import RunnerFolders, make_folder
from transport.engine.images import Images
from transport.engine.logins import read_logins
from transport.engine.raised import Raised
from transport.engine.remains import Remains
from transport.engine.terms import (
    START_LIMIT,
    STOP_GRACE,
    from_record,
    on_disk,
    plain,
    read_authorities,
    within,
)

KILLED = 137
NO_SUCH_PROGRAM = "not found in $PATH"  # In the words of both runc and crun.


class ContainerEngine:
    """With `work_on_host`, each runner's work folder is under `work_dir`."""

    def __init__(
        self,
        client: Client,
        daemon: Daemon,
        settings: AgentSettings,
        owner: str,
        work_dir: Path,
        work_on_host: bool,
    ) -> None:
        self._client = client
        self._daemon = daemon
        self._settings = settings
        self._owner = owner
        self._work_on_host = work_on_host
        self._folders = RunnerFolders(work_dir / plain(owner) / daemon.backend, 0o700)
        self._images = Images(client, settings.registry_auth_file)
        self._remains = Remains(client, owner, self._folders)
        self._starts: set[trio.Event] = set()
        self._stopped: set[str] = set()
        self._prewarming = trio.Lock()
        self._raised = Raised(self._folders.root) if daemon.backend == "podman" else None

    async def adopt(self) -> list[Workload]:
        return await self._remains.workloads()

    async def start(self, launch: Launch) -> str:
        self._starts.add(over := trio.Event())
        try:
            with within(START_LIMIT, "create the runner"):
                image_id = await self._images.ensure(launch.image, launch.pull_policy)
                with on_disk("prepare the runner's mounts"):
                    plan = self._plan(launch)
                await self._create(plan, image_id)
            if plan.paired:
                await sidecar.wait_for_daemon(self._client, plan.name("sidecar"), plan.docker_wait)
            with within(START_LIMIT, "start the runner"):
                await self._start("runner", plan.name())
            return image_id
        finally:
            self._starts.remove(over)
            over.set()

    async def follow(self, runner_id: str, on_line: Callable[[str], None]) -> Exit:
        name = self._name(runner_id)
        found = await self._client.inspect(name)
        if found and found["State"]["Status"] in ("created", "configured", "initialized"):
            error = found["State"]["Error"]
            return Exit(cause=f"its container was created but never started{error and ': '}{error}")
        if found:
            await output.relay(self._client, name, on_line)
            found = await self._client.inspect(name)
        if not found:
            return Exit(cause="its container is gone, or was never created")
        state = found["State"]
        if state["Running"] or state["Status"] in ("paused", "stopping"):
            raise EngineError("the engine stopped sending the log of a runner that still runs")
        # A stop ends in 137 too, so the code counts only where the engine cannot tell.
        killed = state["ExitCode"] == KILLED and runner_id not in self._stopped
        suspect = killed and found["HostConfig"]["Memory"] and not self._daemon.reports_oom
        if state["OOMKilled"] or suspect:
            return Exit(state["ExitCode"], "runner")
        starved = await sidecar.ran_out_of_memory(self._client, self._name(runner_id, "sidecar"))
        return Exit(state["ExitCode"], "sidecar" if starved else None)

    async def log(self, runner_id: str, last: int | None = None) -> list[str]:
        return await output.last_lines(self._client, self._name(runner_id), last)

    async def stop(self, runner_id: str) -> None:
        name = self._name(runner_id)
        self._stopped.add(runner_id)
        await self._client.find(
            "stop the runner",
            lambda docker: docker.containers.container(name).stop(t=STOP_GRACE),
            STOP_GRACE + PATIENCE,
        )

    async def remove(self, runner_id: str) -> None:
        self._stopped.add(runner_id)
        await self._remains.remove(runner_id)
        self._stopped.discard(runner_id)
        if self._raised:  # Podman has no sidecars.
            self._raised.forget(self._name(runner_id))

    async def prewarm(self, order: Prewarm, on_progress: Callable[[int], None]) -> str:
        images = [order.image, *[self._settings.dind_image] * order.with_sidecar]
        ids: list[str] = []

        def report(percent: int) -> None:
            on_progress((100 * len(ids) + percent) // len(images))

        async with self._prewarming:
            for start in list(self._starts):
                await start.wait()
            for image in images:
                report(0)
                with within(self._settings.prewarm_timeout, f"pull {image}"):
                    ids.append(await self._images.ensure(image, "always", report))
        on_progress(100)
        return ids[0]

    async def measure(self, runner_id: str) -> tuple[ContainerUsage, ContainerUsage | None] | None:
        if not (runner := await gauges.measure(self._client, self._name(runner_id))):
            return None
        if self._raised and (raised := self._raised.get(self._name(runner_id))):
            runner = replace(runner, memory_limit_mb=raised.memory_mb)
        return runner, await gauges.measure(self._client, self._name(runner_id, "sidecar"))

    async def has_docker_client(self, runner_id: str) -> bool | None:
        ask = ["docker", "--version"]
        try:
            code, said = await self._client.execute(self._name(runner_id), ask, gauges.PATIENCE)
        except EngineError as error:
            code, said = -1, str(error)
        return True if code == 0 else False if NO_SUCH_PROGRAM in said else None

    async def scratch(self, runner_id: str) -> Scratch:
        name, beside = self._name(runner_id), self._name(runner_id, "sidecar")
        found = await self._client.inspect(name)
        if not found or not (workload := from_record(found["Config"]["Labels"][WORKLOAD])):
            return Scratch(unmeasured="its container is gone")
        return await gauges.scratch(self._client, name, beside, workload.folders)

    async def limit(self, runner_id: str, runner: Limits, sidecar: Limits) -> None:
        for part, new in (("", runner), ("sidecar", sidecar)):
            name = self._name(runner_id, part)
            if new == Limits() or not (found := await self._client.inspect(name)):
                continue
            if new.memory_mb or new.swap_mb:  # The engine takes the two as one sum.
                old = (self._raised and self._raised.get(name)) or gauges.memory_limits(found)
                new = Limits(new.cpus, new.memory_mb or old.memory_mb, new.swap_mb or old.swap_mb)
                if self._raised:
                    self._raised.put(name, new)
            await gauges.limit(self._client, name, new, self._daemon.backend == "podman")

    def _name(self, runner_id: str, part: str = "") -> str:
        return container_name(self._owner, runner_id, part)

    def _plan(self, launch: Launch) -> Blueprint:
        work = ""
        if self._work_on_host and not launch.workload.folders.work:
            work = str(self._folders.claim(launch.workload) / "work")
            make_folder(Path(work), 0o777)
        if launch.cache and launch.cache.source.startswith("/") and socket_of(self._client.address):
            # Open to any image's user, and shut to the host's accounts by the folder above.
            make_folder(Path(launch.cache.source), 0o700)
            make_folder(Path(cache_source(launch.cache)), 0o777)
        return Blueprint(
            self._owner,
            launch,
            work,
            self._host_socket() if launch.docker_mode == "host-socket" else None,
            read_logins(self._settings.registry_auth_file)
            if launch.docker_mode == "dind"
            else None,
            read_authorities(self._settings.ca_file),
        )

    def _host_socket(self) -> tuple[str, int]:
        if not (socket := socket_of(self._client.address)):
            raise EngineError("docker_mode host-socket needs agent.docker_host to be a unix socket")
        group = socket.stat().st_gid
        # A rootless engine's containers see its account's group as 0.
        return str(socket), 0 if self._daemon.rootless and group == os.getgid() else group

    async def _create(self, plan: Blueprint, image_id: str) -> None:
        """Leaves the sidecar running, and the runner ready to start."""
        containers = [("runner", plan.name(), plan.runner(image_id))]
        if plan.paired:
            mirror = self._settings.registry_mirror
            config = plan.sidecar(
                await self._images.ensure(self._settings.dind_image, "if-not-present"),
                self._settings.dind_mtu or await sidecar.engine_mtu(self._client),
                (mirror,) if mirror else self._daemon.mirrors,
            )
            containers.insert(0, ("Docker sidecar", plan.name("sidecar"), config))
        for volume in plan.volumes():
            await self._create_volume(volume)
        cache = plan.launch.cache
        async with self._remains.cache_turn[cache_source(cache)] if cache else trio.Lock():
            for role, name, config in containers:
                await self._create_container(role, name, config)
        if archive := plan.furnishing():
            await self._client.make(
                "open the runner's folders to its user",
                lambda it: it.containers.container(plan.name()).put_archive("/", archive),  # type: ignore[no-untyped-call]
            )
        if plan.paired:
            await self._start("Docker sidecar", plan.name("sidecar"))

    async def _create_volume(self, config: Json) -> None:
        await self._client.make("create a volume", query("volumes/create", "POST", data=config))

    async def _create_container(self, role: str, name: str, config: Json) -> None:
        await self._client.make(
            f"create the {role}", lambda docker: docker.containers.create(config, name=name)
        )

    async def _start(self, role: str, name: str) -> None:
        await self._client.make(
            f"start the {role}", lambda docker: docker.containers.container(name).start()
        )
