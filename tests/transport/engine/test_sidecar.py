# ruff: noqa: F401, F811 (Fixtures are imported.)
"""A pair's wiring on a real engine, with an unprivileged stand-in for the daemon."""

import json

import pytest
import trio

from actors.model.ports.machine import EngineError, Scratch
from actors.model.runner import Exit, Folders, Limits
from tests.engines import docker
from tests.transport.engine.launches import IDLE, JIT, agent_on, launch, until_line
from transport.engine.blueprint import Blueprint

MB = 1024 * 1024
LATE = "sleep 0.3; touch /var/run/docker.sock; exec sleep 600"
RUNNER = IDLE.replace("echo ready", "[ -e /var/run/docker.sock ] && echo ready")


@pytest.fixture(autouse=True)
def unprivileged(docker, monkeypatch):
    original = Blueprint.sidecar

    def sidecar(*arguments):
        config = original(*arguments)
        assert config["HostConfig"].pop("Privileged") is True
        return config

    monkeypatch.setattr(Blueprint, "sidecar", sidecar)
    yield
    docker.clear()


def daemon(docker, script):
    client = "#!/bin/sh\n[ -e /var/run/docker.sock ] || { echo nobody home; exit 1; }"
    return docker.image("", {"bin/dockerd": f"#!/bin/sh\n{script}", "bin/docker": client})


def pair(docker, **more):
    image = docker.image(RUNNER, {"home/runner/externals/node": "node 20"})
    order = launch("docker", image, docker_mode="dind", **more)
    name = f"zoomies-host_1-{order.workload.id}"
    return order, name, f"{name}-sidecar"


@pytest.mark.parametrize("work", ["volume", "memory", "host"])
async def test_a_pair_shares_its_work_externals_and_network(docker, tmp_path, work):
    folders = Folders(work=64, daemon=80) if work == "memory" else Folders()
    order, runner, sidecar = pair(
        docker, runner=Limits(60, 256), sidecar=Limits(40, 128), folders=folders
    )
    settings = {"dind_image": daemon(docker, LATE), "work_dir": str(tmp_path) * (work == "host")}
    async with agent_on(docker, tmp_path, **settings) as agent:
        await agent.start(order)
        await until_line(agent, order)
        assert docker.run(runner, "echo checkout > _work/f; id -G") == "1001 123"
        seen = docker.run(sidecar, "cd /home/runner; cat _work/f externals/node")
        assert seen == "checkout\nnode 20"
        assert len({docker.run(it, "readlink /proc/self/ns/net") for it in (runner, sidecar)}) == 1
        given = [docker.inspect(it)["HostConfig"] for it in (runner, sidecar)]
        assert [(it["CpuQuota"], it["Memory"] // MB) for it in given] == [(60e3, 256), (40e3, 128)]
        assert all(await agent.measure(order.workload.id))
        if work == "memory":
            sizes = "df -Pk /home/runner/_work /var/lib/docker | awk 'NR>1 {print $2 / 1024}'"
            assert docker.run(sidecar, sizes).split() == ["64", "80"]
            assert await agent.scratch(order.workload.id) == Scratch(work=1, daemon=0)
        assert await agent.adopt() == [order.workload]
        await agent.remove(order.workload.id)
        assert await agent.adopt() == []
    assert (docker.containers(), docker.volumes()) == ([], [])


async def test_the_mtu_mirror_proxy_and_logins_reach_the_pair(docker, tmp_path):
    logins = {"registry.example": {"auth": "dTpw"}}
    (file := tmp_path / "config.json").write_text(json.dumps({"auths": logins, "other": 1}))
    order, runner, sidecar = pair(docker, env=[("HTTPS_PROXY", "http://proxy")], docker_wait=30)
    settings = {"dind_mtu": 1400, "registry_mirror": "https://m", "registry_auth_file": str(file)}
    async with agent_on(docker, tmp_path, dind_image=daemon(docker, LATE), **settings) as agent:
        await agent.start(order)
    config = docker.inspect(sidecar)["Config"]
    assert config["Cmd"] == [
        "dockerd",
        "--host=unix:///var/run/docker.sock",
        "--group=123",
        "--mtu=1400",
        "--default-network-opt=bridge=com.docker.network.driver.mtu=1400",
        "--registry-mirror=https://m",
    ]
    assert "HTTPS_PROXY=http://proxy" in config["Env"]
    assert JIT not in str(config)
    assert json.loads(docker.run(runner, "cat $DOCKER_CONFIG/config.json")) == {"auths": logins}
    told = docker.run(runner, "echo $DOCKER_HOST $RUNNER_WAIT_FOR_DOCKER_IN_SECONDS")
    assert told == "unix:///var/run/docker.sock 30"


@pytest.mark.parametrize(
    ("script", "wait", "cause"),
    [
        ("exec sleep 600", 1, "did not answer within 1s"),
        ("echo no cgroups; exit 1", 60, "exited as it started: no cgroups"),
    ],
)
async def test_no_runner_starts_without_its_daemon(docker, tmp_path, script, wait, cause):
    order, runner, _ = pair(docker, docker_wait=wait)
    async with agent_on(docker, tmp_path, dind_image=daemon(docker, script)) as agent:
        with pytest.raises(EngineError, match=cause):
            await agent.start(order)
        assert docker.inspect(runner)["State"]["Status"] == "created"
        await agent.remove(order.workload.id)
    assert (docker.containers(), docker.volumes()) == ([], [])


async def test_a_build_killed_for_memory_is_laid_to_the_sidecar(docker, tmp_path):
    order, _, sidecar = pair(docker, sidecar=Limits(0, 32))
    async with agent_on(docker, tmp_path, dind_image=daemon(docker, LATE)) as agent:
        await agent.start(order)
        await until_line(agent, order)
        docker.run(sidecar, "exec tail /dev/zero")
        assert docker.inspect(sidecar)["State"]["Running"]
        await agent.stop(order.workload.id)
        assert await agent.follow(order.workload.id, print) == Exit(130, "sidecar")


async def test_a_pair_of_which_only_volumes_were_made_is_adopted(docker, tmp_path):
    order, _, _ = pair(docker)
    for volume in Blueprint("host_1", order).volumes():
        docker.api.post("/volumes/create", json=volume).raise_for_status()
    async with agent_on(docker, tmp_path) as agent:
        assert await agent.adopt() == [order.workload]
        assert (await agent.follow(order.workload.id, print)).code is None
        await agent.remove(order.workload.id)
    assert docker.volumes() == []
