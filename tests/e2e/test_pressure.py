"""Throttles, loans, kills and full folders on real engines, read back from the kernel."""

from functools import partial

from actors.agent.meter import Meter
from actors.host import ladder
from actors.model.settings import AgentSettings
from tests.daemon import until
from tests.e2e import real_host
from tests.engines import docker, engine, podman  # noqa: F401
from zoomies.agent.site import open_site

# Other tests load this machine, so the samples are set and all else is real.
CALM = {"cpu_percent": 5, "load": 0, "memory_available_mb": 3000}
STANDARD = {"runner_profile": {"standard": {"cpus": 0.6, "memory_mb": 512}}}
open_real_host = partial(real_host.open_real_host, shown=CALM)


async def codes(daemon):
    return {it["code"]: it["message"] for it in await daemon.items("/problems")}


async def test_a_quota_goes_down_the_ladder_and_back(engine, tmp_path, monkeypatch):  # noqa: F811
    async with open_real_host(engine, tmp_path, bootstrap_cpu_grace=0) as host:
        await host.pool(resources={"cpus": 0.6, "memory_mb": 512})
        _, container = await host.start("sleep 600")
        host.show(load=1000)
        await host.cgroup_is(container, 45, 512)
        assert "load average" in (await codes(host.daemon))["host.throttled"]
        monkeypatch.setattr(ladder, "CLIMB_AFTER", 0.1)
        host.show(cpu_percent=90)  # Any news makes the agent send a sample.
        await until(lambda: host.daemon.fleet.board.hosts[host.owner].rung == 3)
        await host.cgroup_is(container, 30, 512)
        monkeypatch.setattr(ladder, "CALM_FOR", 0.3)
        host.show(**CALM)
        await host.cgroup_is(container, 60, 512)


async def test_a_job_killed_for_memory_passes_on_its_next_run(docker, tmp_path):  # noqa: F811
    settings = {"scheduler.history_sizing": "on"}
    async with open_real_host(docker, tmp_path, settings=settings) as host:
        await host.daemon.call("PATCH", "/hosts/real", STANDARD)
        await host.pool(size_from_profile=True)
        hog = "dd if=/dev/zero of=/dev/null bs=600M count=1"
        first = await host.finish(*await host.start(hog))
        assert (first["conclusion"], first["fault"]) == ("failure", "oom")
        assert "ran out of memory at 512 MB" in first["explanation"]["summary"]
        second = await host.finish(*await host.start(hog))
        assert (second["conclusion"], second["fault"]) == ("success", None)
        assert (second["granted_source"], second["granted_memory_mb"]) == ("history", 960)


async def test_a_full_folder_is_explained_as_such(docker, tmp_path, monkeypatch):  # noqa: F811
    read, seen = Meter.read_folders, []
    monkeypatch.setattr(Meter, "read_folders", lambda it, mb: read(it, mb) or seen.append(mb.tmp))
    async with open_real_host(docker, tmp_path) as host:
        folders = {"tmp": {"enabled": True, "size_mb": 64}}
        await host.pool(resources={"cpus": 0.6, "memory_mb": 512}, tmpfs=folders)
        held = "while [ -e /tmp/big ]; do sleep 0.1; done; exit 1"
        job, container = await host.start(f"dd if=/dev/zero of=/tmp/big bs=1M count=99 || {held}")
        await until(lambda: 64 in seen, 60)
        await host.shell(container, "rm /tmp/big")
        job = await host.finish(job, container)
        assert job["scratch_peaks"]["tmp_mb"] == 64
        assert job["explanation"]["cause"] == "scratch_full"
        assert "/tmp" in await host.daemon.says("jobs", "get", job["id"])
        assert "tmpfs.tmp.size_mb" in (await codes(host.daemon))["jobs.scratch_full"]


async def test_loans_reach_the_kernel_and_a_new_agent_finds_them(engine, tmp_path):  # noqa: F811
    async with open_real_host(engine, tmp_path) as host:
        small = {"standard": {"cpus": 0.25, "memory_mb": 512}}  # Hungry even on a crowded machine.
        await host.daemon.call("PATCH", "/hosts/real", {"runner_profile": small})
        await host.pool(
            size_from_profile=True,
            cpu_burst={"mode": "automatic", "max_cpus": 0.8},
            memory_burst={"mode": "automatic", "max_memory_mb": 640},
        )
        # `dd` holds its buffer for as long as the pipe is full, and `yes` wants every core.
        script = "dd if=/dev/zero bs=410M count=1 | sleep 600 & yes >/dev/null"
        _, container = await host.start(script)
        await host.cgroup_is(container, 80, 640)
        host.show(cpu_percent=None)
        await host.cgroup_is(container, 25, 640)
        (runner,) = await host.daemon.items("/runners")
        assert runner["elastic"]["lent_memory_mb"] == 128
        async with open_site(
            AgentSettings(docker_host=engine.address), tmp_path, host.owner
        ) as new:
            found = await new.engine(engine.backend).measure(runner["id"])
        assert found[0].memory_limit_mb == 640
