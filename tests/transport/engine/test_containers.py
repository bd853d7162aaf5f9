# ruff: noqa: F401, F811 (Fixtures are imported.)
import contextlib
import gc
import os
from dataclasses import replace

import pytest
import trio

from actors.model.frames import CacheMount, Usage
from actors.model.ports.machine import EngineError, Scratch
from actors.model.runner import Exit, Folders, Limits
from actors.model.settings import AgentSettings
from tests.engines import docker, engine
from tests.transport.engine.launches import IDLE, JIT, JOB, agent_on, launch, run, until_line
from transport.engine import containers, remains
from zoomies.agent.site import open_site

MB = 1024 * 1024
CGROUP = """cd /sys/fs/cgroup
if [ -e cpu.max ]; then
  cut -d' ' -f1 cpu.max; cat memory.max memory.swap.max pids.max
else
  cat cpu/cpu.cfs_quota_us memory/memory.limit_in_bytes
  echo $(($(cat memory/memory.memsw.limit_in_bytes) - $(cat memory/memory.limit_in_bytes)))
  cat pids/pids.max
fi"""


@pytest.fixture
def real(engine):
    yield engine
    engine.clear()


def name(order):
    return f"zoomies-host_1-{order.workload.id}"


async def test_a_runner_gets_its_config_and_none_of_the_agents_secrets(real, tmp_path, monkeypatch):
    monkeypatch.setenv("ZOOMIES_AGENT_TOKEN", "hush")
    monkeypatch.setenv("https_proxy", "http://agents")
    monkeypatch.setenv("no_proxy", "agents")
    job = "env; id -u; grep CapBnd /proc/self/status; cat /proc/1/environ; echo; exit 3"
    order = launch(real.backend, real.image(JOB), job=job, env=[("NO_PROXY", "pools")])
    async with agent_on(real, tmp_path) as agent:
        ended, lines = await run(agent, order)
    assert ended == Exit(3)
    assert {
        f"ACTIONS_RUNNER_INPUT_JITCONFIG={JIT}",
        "ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE=1",
        "https_proxy=http://agents",
        "NO_PROXY=pools",
        "1001",
        "CapBnd:\t00000000000000eb",
    } <= set(lines)
    assert "no_proxy=agents" not in lines
    assert "hush" not in "".join(lines)
    assert real.containers() == []
    assert list(tmp_path.iterdir()) == []


async def test_limits_and_folders_equal_the_books_and_can_be_moved(real, tmp_path):
    books = {"runner": Limits(75, 512), "folders": Folders(work=96, tmp=64), "pids_limit": 50}
    order = launch(real.backend, real.image(IDLE), **books)
    runner = order.workload.id

    def cgroup():
        return [int(it) for it in real.run(name(order), CGROUP).split()]

    async with agent_on(real, tmp_path) as agent:
        image_id = await agent.start(order)
        assert image_id == real.api.get(f"/images/{order.image}/json").json()["Id"]
        assert cgroup() == [75_000, 512 * MB, 0, 50]
        script = "head -c 20971520 /dev/zero > _work/f; df -Pk _work /tmp | awk 'NR>1 {print $2}'"
        assert real.run(name(order), script).split() == [str(96 * 1024), str(64 * 1024)]
        assert await agent.scratch(runner) == Scratch(work=20, tmp=0)
        used, sidecar = await agent.measure(runner)
        assert (20 <= used.memory_mb < 64, 0 < used.cpu_seconds < 30, sidecar) == (True, True, None)

        await agent.limit(runner, Limits(cpus=40, memory_mb=640), Limits())
        await agent.limit(runner, Limits(swap_mb=64), Limits())
        await agent.limit(runner, Limits(cpus=150), Limits(cpus=50))
        assert cgroup() == [150_000, 640 * MB, 64 * MB, 50]

        labels = real.inspect(name(order))["Config"]["Labels"]
        assert [labels[f"io.zoomies.{it}"] for it in ("cpus", "memory-mb", "limits-from")] == [
            "0.75",
            "512",
            "pool",
        ]
        real.kill(name(order))
        await agent.follow(runner, print)
        assert await agent.measure(runner) is None


async def test_a_new_agent_adopts_its_own_runners_and_hears_their_whole_log(real, tmp_path, caplog):
    mine, theirs = (launch(real.backend, real.image(IDLE), runner=Limits(50, 512)) for _ in "ab")
    async with agent_on(real, tmp_path) as first, agent_on(real, tmp_path, "host_2") as other:
        await first.start(mine)
        await other.start(theirs)
        await until_line(first, mine)
    async with agent_on(real, tmp_path) as second:
        assert await second.adopt() == [mine.workload]
        lines = []
        async with trio.open_nursery() as nursery:
            nursery.start_soon(second.stop, mine.workload.id)
            assert await second.follow(mine.workload.id, lines.append) == Exit(130)
        assert lines == ["ready", "interrupted"]
        assert await second.log(mine.workload.id, last=1) == ["interrupted"]
        await second.stop(mine.workload.id)
        for order in (mine, mine, theirs):
            await second.remove(order.workload.id)
        assert (await second.follow(mine.workload.id, print)).code is None
    assert [it["State"] for it in real.containers()] == ["running"]
    gc.collect()
    assert "Unclosed" not in caplog.text


async def test_running_out_of_memory_is_told_from_a_stop(real, tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "STOP_GRACE", 1)
    image = real.image(JOB)
    hungry = launch(real.backend, image, job="exec tail /dev/zero", runner=Limits(0, 32))
    deaf = launch(
        real.backend, image, job="trap '' INT; echo ready; sleep 600", runner=Limits(0, 32)
    )
    async with agent_on(real, tmp_path) as agent:
        assert (await run(agent, hungry))[0] == Exit(137, "runner")
        await agent.start(deaf)
        await until_line(agent, deaf)
        await agent.stop(deaf.workload.id)
        assert await agent.follow(deaf.workload.id, print) == Exit(137)


async def test_a_container_that_never_started_is_adopted_and_explained(real, tmp_path):
    order = launch(real.backend, real.image(JOB, {"etc/passwd": "root:x:0:0::/:/bin/sh\n"}))
    async with agent_on(real, tmp_path) as agent:
        with pytest.raises(EngineError, match=r"could not (start|create) the runner: .*runner"):
            await agent.start(order)
        assert await agent.adopt() == [order.workload]
        assert "never started" in (await agent.follow(order.workload.id, print)).cause
        as_root = launch(real.backend, order.image, job="id -u; env", run_as_root=True)
        assert {"0", "RUNNER_ALLOW_RUNASROOT=1"} <= set((await run(agent, as_root))[1])


async def test_nothing_is_left_of_many_runners_some_killed_and_some_cancelled(real, tmp_path):
    image, work = real.image(JOB), tmp_path / "elsewhere"
    litter = "mkdir _work/d && touch _work/d/f && chmod 0 _work/d && echo ready"
    room = trio.CapacityLimiter(5)

    async def live(agent, number):
        job = litter + "; sleep 600" * (number % 5 == 1)
        order = launch(real.backend, image, job=job, run_as_root=number % 2 == 0)
        async with room:
            with trio.move_on_after(number / 200 if number % 5 > 1 else 60) as starting:
                await agent.start(order)
            if number % 5 < 2:
                assert not starting.cancelled_caught
                await until_line(agent, order)
                assert (work / "host_1" / real.backend / order.workload.id / "work/d").exists()
            await agent.remove(order.workload.id)

    async with agent_on(real, tmp_path, work_dir=str(work)) as agent:
        async with trio.open_nursery() as nursery:
            for number in range(50 if real.backend == "docker" else 10):
                nursery.start_soon(live, agent, number)
        assert await agent.adopt() == []
    assert (real.containers(), real.volumes()) == ([], [])
    assert list((work / "host_1" / real.backend).iterdir()) == []


async def test_a_cache_volume_outlives_a_runner_and_is_writable(real, tmp_path):
    job = "echo more >> /opt/zoomies-cache/f; cat /opt/zoomies-cache/f"
    async with agent_on(real, tmp_path) as agent:
        for runs in (1, 2):
            order = launch(real.backend, real.image(JOB), job=job, cache=CacheMount("", "acme"))
            assert await run(agent, order) == (Exit(0), ["more"] * runs)
        assert await agent.adopt() == []
    assert [it["Name"] for it in real.volumes()] == ["zoomies-cache-acme"]


@pytest.mark.parametrize("agent_may_delete", [True, False])
async def test_a_cache_folder_loses_its_oldest_entries_once_unused(
    real, tmp_path, monkeypatch, agent_may_delete
):
    async def denied(path):
        if os.path.lexists(path):
            raise PermissionError(path)

    if not agent_may_delete:
        monkeypatch.setattr(remains, "erase", denied)
    (precious := tmp_path / "precious").mkdir()
    (precious / "file").write_bytes(bytes(9000))
    cache = CacheMount(str(tmp_path / "cache"), "acme", size_limit=1500)
    job = f"""cd /opt/zoomies-cache; mkdir old new; ln -s {precious} old/link
        head -c 1000 /dev/zero > old/f; sleep 0.1; head -c 1000 /dev/zero > new/f"""
    holder = launch(real.backend, real.image(IDLE), cache=cache)
    async with agent_on(real, tmp_path) as agent:
        await agent.start(holder)
        await run(agent, launch(real.backend, real.image(JOB), job=job, cache=cache))
        assert sorted(it.name for it in (tmp_path / "cache/acme").iterdir()) == ["new", "old"]
        await agent.remove(holder.workload.id)
    assert [it.name for it in (tmp_path / "cache/acme").iterdir()] == ["new"]
    assert (precious / "file").exists()
    assert real.containers() == []


async def test_host_socket_mode_binds_the_socket_and_joins_its_group(real, tmp_path):
    job = "test -S /var/run/docker.sock -a -w /var/run/docker.sock && echo $DOCKER_HOST"
    order = launch(real.backend, real.image(JOB), job=job, docker_mode="host-socket")
    real.socket.chmod(0o660)
    async with agent_on(real, tmp_path) as agent:
        assert await run(agent, order) == (Exit(0), ["unix:///var/run/docker.sock"])


@pytest.mark.parametrize(
    ("df", "why"),
    [("#!/bin/sh\nyes", "unreadable"), (None, "no df")],
    ids=["endless", "missing"],
)
async def test_a_folder_that_df_cannot_measure_is_not_called_empty(real, tmp_path, df, why):
    order = launch(real.backend, real.image(IDLE, {"bin/df": df}), folders=Folders(tmp=64))
    async with agent_on(real, tmp_path) as agent:
        await agent.start(order)
        found = await agent.scratch(order.workload.id)
    assert replace(found, unmeasured="") == Scratch()
    assert why in found.unmeasured


async def test_more_runners_are_followed_than_there_are_threads_or_pooled_connections(
    docker, tmp_path
):
    order, heard = launch("docker", docker.image(IDLE)), []
    async with agent_on(docker, tmp_path) as agent:
        await agent.start(order)
        async with trio.open_nursery() as nursery:
            for _ in range(110):
                nursery.start_soon(agent.follow, order.workload.id, heard.append)
            with trio.fail_after(60):
                while len(heard) < 110:
                    await trio.sleep(0.05)
            await agent.remove(order.workload.id)
    assert heard == ["ready"] * 110


async def test_a_lost_engine_is_an_error_and_not_the_end_of_a_runner(docker, tmp_path, nursery):
    async def pump(source, sink):
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async for data in source:
                await sink.send_all(data)
            await sink.aclose()

    async def forward(near):
        far = await trio.open_unix_socket(docker.socket)
        async with near, far, trio.open_nursery() as both:
            both.start_soon(pump, near, far)
            both.start_soon(pump, far, near)

    async def proxy(task_status):
        with network:
            await trio.serve_tcp(forward, 0, host="127.0.0.1", task_status=task_status)

    network, order = trio.CancelScope(), launch("docker", docker.image(IDLE))
    [listener] = await nursery.start(proxy)
    settings = AgentSettings(docker_host=f"tcp://127.0.0.1:{listener.socket.getsockname()[1]}")
    async with open_site(settings, tmp_path, "host_1") as remote:
        assert replace(remote.usage, disk_free_mb=None) == Usage()
        await remote.engine("docker").start(order)
        with pytest.raises(EngineError):
            await remote.engine("docker").follow(order.workload.id, lambda _: network.cancel())
    assert docker.inspect(name(order))["State"]["Running"]
    docker.clear()


@pytest.mark.parametrize("client", ["#!/bin/sh\necho Docker", None], ids=["there", "missing"])
async def test_it_tells_whether_a_runner_has_a_docker_client(real, tmp_path, client):
    order = launch(real.backend, real.image(IDLE, {"bin/docker": client} if client else {}))
    async with agent_on(real, tmp_path) as agent:
        await agent.start(order)
        assert await agent.has_docker_client(order.workload.id) is bool(client)
        await agent.remove(order.workload.id)
        assert await agent.has_docker_client(order.workload.id) is None
