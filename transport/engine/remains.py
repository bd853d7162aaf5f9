"""Finds and removes what one agent's runners have in an engine, by the labels on each part."""

import contextlib
import math
from collections import defaultdict
from pathlib import Path, PurePosixPath

import structlog
import trio

from actors.model.frames import Workload
from actors.model.ports.machine import EngineError
from transport.engine import blueprint, cache
from transport.engine.blueprint import CACHE_LIMIT, CACHE_SOURCE, OWNER, ROLE, RUNNER, WORKLOAD
from transport.engine.client import Client, Json, Refused, query
from transport.engine.folders import RunnerFolders, erase
from transport.engine.terms import from_record, on_disk, within

REMOVE_LIMIT = 15 * 60.0

log = structlog.get_logger()


class Remains:
    def __init__(self, client: Client, owner: str, folders: RunnerFolders) -> None:
        self._client = client
        self._owner = owner
        self._folders = folders
        # Held while a cache is evicted, and while a container that mounts it is created.
        self.cache_turn: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)

    async def workloads(self) -> list[Workload]:
        parts = await self._containers(OWNER, self._owner) + await self._volumes(OWNER, self._owner)
        records = sorted({part["Labels"].get(WORKLOAD, "") for part in parts})
        with on_disk("list the runners' folders"):
            found = [*filter(None, map(from_record, records)), *self._folders.workloads()]
        return list({workload.id: workload for workload in found}.values())

    async def remove(self, runner_id: str) -> None:
        with within(REMOVE_LIMIT, "remove the runner"), on_disk("delete the runner's folder"):
            containers = self._own(await self._containers(RUNNER, runner_id))
            # The runner lives in its sidecar's network, so it goes first.
            containers.sort(key=lambda it: it["Labels"].get(ROLE) != "runner")
            runner = next((it for it in containers if it["Labels"].get(ROLE) == "runner"), None)
            for container in containers:
                await self._kill(container)
            for container in containers:
                if container["Labels"].get(ROLE) == "sweeper":
                    await self._delete(container["Id"])
            # Before the runner's container goes, as it names an image to sweep with.
            await self._erase(self._folders.path(runner_id) / "work", runner)
            for container in containers:
                await self._delete(container["Id"])
            for volume in self._own(await self._volumes(RUNNER, runner_id)):
                await self._delete_volume(volume["Name"])
            await self._folders.release(runner_id)
        if runner and int(runner["Labels"].get(CACHE_LIMIT, 0)):
            try:
                with within(REMOVE_LIMIT, "evict from the cache"), on_disk("evict from the cache"):
                    await self._evict(runner)
            except EngineError as error:
                log.warning("a cache is left over its limit", cause=str(error))

    async def _evict(self, runner: Json) -> None:
        source, limit = runner["Labels"][CACHE_SOURCE], int(runner["Labels"][CACHE_LIMIT])
        async with self.cache_turn[source]:
            if not await self._containers(CACHE_SOURCE, source):  # Any agent's.
                for entry in await trio.to_thread.run_sync(cache.surplus, Path(source), limit):
                    await self._erase(entry, runner)

    async def _erase(self, path: Path, runner: Json | None) -> None:
        try:
            await erase(path)
        except PermissionError:
            if not runner:
                raise
            config = blueprint.sweeper(runner["ImageID"], runner["Labels"], PurePosixPath(path))
            doing = "delete a job's files"
            made = (await self._client.make(doing, lambda it: it.containers.create(config))).id
            await self._client.make(doing, lambda it: it.containers.container(made).start())
            await self._client.call(
                doing, lambda it: it.containers.container(made).wait(), math.inf
            )
            await self._delete(made)
            await erase(path)

    async def _kill(self, container: Json) -> None:
        """Podman's forced removal would wait out the stop timeout."""
        if container["State"] == "running":
            with contextlib.suppress(Refused):  # It has just ended by itself.
                await self._client.call(
                    "kill a container", lambda it: it.containers.container(container["Id"]).kill()
                )

    async def _delete(self, container: str) -> None:
        await self._client.find(
            "remove a container",
            lambda docker: docker.containers.container(container).delete(force=True, v=True),
            math.inf,
        )

    async def _delete_volume(self, name: str) -> None:
        await self._client.find("remove a volume", query(f"volumes/{name}", "DELETE"), math.inf)

    def _own(self, parts: list[Json]) -> list[Json]:
        """Checked here: Podman takes two label filters on volumes to mean either."""
        return [part for part in parts if part["Labels"].get(OWNER) == self._owner]

    async def _containers(self, label: str, value: str) -> list[Json]:
        found = await self._client.call(
            "list containers",
            lambda it: it.containers.list(all=True, filters={"label": [f"{label}={value}"]}),
        )
        return [{key: it[key] for key in ("Id", "ImageID", "Labels", "State")} for it in found]

    async def _volumes(self, label: str, value: str) -> list[Json]:
        found = await self._client.call(
            "list volumes", query("volumes", params={"filters": {"label": [f"{label}={value}"]}})
        )
        return list(found["Volumes"] or ())
