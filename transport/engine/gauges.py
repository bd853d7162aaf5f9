"""Reads what a live container uses, and changes what it may use."""

from actors.model.ports.machine import ContainerUsage, EngineError, Scratch
from actors.model.runner import Folders, Limits
from transport.engine import df
from transport.engine.blueprint import IMAGE_STORE, WORK, resources
from transport.engine.client import LIBPOD, Client, Json, query
from transport.engine.daemon import MB

PATIENCE = 10.0


async def measure(client: Client, container: str) -> ContainerUsage | None:
    # Without one-shot, the engine waits a second or two for a second sample.
    once = query(f"containers/{container}/stats", params={"stream": False, "one-shot": True})
    try:
        stats = await client.find("measure a container", once, PATIENCE)
    except EngineError:
        found = await client.inspect(container)
        if found and found["State"]["Running"]:
            raise
        return None
    return usage_in(stats or {})


def usage_in(stats: Json) -> ContainerUsage | None:
    cpu, memory = stats.get("cpu_stats") or {}, stats.get("memory_stats") or {}
    if not memory.get("usage"):
        return None
    detail = memory.get("stats") or {}
    reclaimable = detail.get("total_inactive_file", detail.get("inactive_file", 0))  # cgroup 1, 2
    return ContainerUsage(
        cpu_seconds=cpu.get("cpu_usage", {}).get("total_usage", 0) / 1e9,
        throttled_periods=cpu.get("throttling_data", {}).get("throttled_periods", 0),
        memory_mb=max(memory["usage"] - reclaimable, 0) // MB,
        memory_limit_mb=memory.get("limit", 0) // MB,
    )


async def scratch(client: Client, runner: str, sidecar: str, folders: Folders) -> Scratch:
    used: dict[str, int] = {}
    why = ""
    for container, wanted in (
        (runner, {WORK: folders.work, "/tmp": folders.tmp}),
        (sidecar, {IMAGE_STORE: folders.daemon}),
    ):
        if not (sizes := {path: size for path, size in wanted.items() if size}):
            continue
        try:
            code, output = await client.execute(container, ["df", "-P", "-k", *sizes], PATIENCE)
        except EngineError as error:
            why = f"{error}; the engine and any proxy before it must allow exec"
            if "not found" in str(error):
                why = "the image has no df"
            continue
        used |= df.used_mb(output, sizes)
        if not used.keys() >= sizes.keys():
            why = "the image has no df" if code in (126, 127) else "df printed something unreadable"
    return Scratch(used.get(WORK), used.get("/tmp"), used.get(IMAGE_STORE), why)


def memory_limits(inspected: Json) -> Limits:
    host = inspected["HostConfig"]
    return Limits(0, host["Memory"] // MB, max(host["MemorySwap"] - host["Memory"], 0) // MB)


async def limit(client: Client, container: str, limits: Limits, podman: bool) -> None:
    path, body = f"containers/{container}/update", resources(limits)
    if podman:  # Before version 5 only its own API can update, and that takes the OCI's names.
        path, asked, body = f"{LIBPOD}/{path}", body, {}
        if limits.cpus:
            body["cpu"] = {"period": asked["CpuPeriod"], "quota": asked["CpuQuota"]}
        if limits.memory_mb:
            body["memory"] = {"limit": asked["Memory"], "swap": asked["MemorySwap"]}
    await client.call("change a container's limits", query(path, "POST", data=body))
