"""From a webhook to a real container or process on a joined host, with kills on the way."""

import json
import os
import stat

import httpx
import trio

from tests.daemon import until
from tests.e2e.programs import open_programs
from tests.engines import docker, engine, podman  # noqa: F401
from zoomies.sim.github import ConfigRefused

# The containers have no network, so the test carries word between each and the stand-in.
RUN_SH = """#!/bin/sh
trap 'exit 0' USR1
trap 'exit 130' INT
echo "2030-01-01 00:00:00Z: Listening for Jobs"
touch /tmp/listening
while :; do sleep 0.1; done
"""
SMALL = ("--cpus", "0.25", "--memory-mb", "512")


async def relay(engine, github, owner):  # noqa: F811
    seen = set()
    while True:
        for container in await trio.to_thread.run_sync(engine.containers, owner):
            id = container["Id"]
            if id in seen or container["State"] != "running":
                continue
            try:
                if await trio.to_thread.run_sync(engine.run, id, "ls /tmp") != "listening":
                    continue
                variables = dict(it.split("=", 1) for it in engine.inspect(id)["Config"]["Env"])
            except httpx.HTTPStatusError:  # Its agent has stopped it since it was listed.
                continue
            seen.add(id)
            try:
                config = variables["ACTIONS_RUNNER_INPUT_JITCONFIG"]
                github.connect(config, on_gone=lambda why, id=id: engine.kill(id, "SIGUSR1"))
            except ConfigRefused:
                engine.kill(id, "SIGUSR1")
        await trio.sleep(0.1)


async def join(programs, *options):
    await programs.start_controller("--no-agent")
    await programs.install()
    token = (await programs.json("hosts", "join-token", "create"))["token"]
    folder = ("--state-dir", programs.home / "agent")
    joined = await programs.json(
        *("agent", "join", programs.url, "--token", token, "--no-service", "--capacity", 3),
        *folder,
        *options,
    )
    return joined["id"], folder, token


def secrets_of(programs):
    keys, home = programs.github.keys, programs.home
    return [
        keys.token,
        keys.webhook_secret,
        keys.private_key.splitlines()[1],
        json.loads((home / "agent/agent.json").read_text())["agent_token"],
        (home / "controller/admin-token").read_text().strip(),
    ]


async def test_jobs_run_in_containers_and_outlive_the_agent_and_the_controller(engine):  # noqa: F811
    async with open_programs() as programs, trio.open_nursery() as nursery:
        github = programs.github
        programs.env["ZOOMIES_DOCKER_HOST"] = engine.address
        owner, folder, _ = await join(programs)
        programs.start("agent", *folder)
        image = engine.image(RUN_SH)
        await programs.json(
            *("pools", "create", "--name", "ci", "--backend", engine.backend, "--image", image),
            *("--idle-timeout", "1s", "--tmpfs-work", *SMALL),
        )
        nursery.start_soon(relay, engine, github, owner)
        first = github.queue(["ci"])
        await until(lambda: first.status == "in_progress", 60)

        (container,), (listed,) = engine.containers(owner), await programs.json("runners", "list")
        limits = engine.inspect(container["Id"])["HostConfig"]
        assert limits["Memory"] == listed["allocated_memory_mb"] * 2**20 == 512 * 2**20
        mounted = engine.run(container["Id"], "df -Pk /home/runner/_work").split()[-5]
        assert int(mounted) == listed["folders"]["work"] * 1024 == 256 * 1024
        visible = json.dumps(engine.inspect(container["Id"]))
        visible += engine.run(container["Id"], "env; cat /proc/1/environ /proc/1/cmdline")
        assert not [it for it in secrets_of(programs) if it in visible]

        later = [github.queue(["ci"]) for _ in range(2)]
        await until(lambda: len(engine.containers(owner)) > 1, 60)  # In the middle of a start.
        programs.kill("agent")
        programs.kill("controller")
        later.append(github.queue(["ci"]))  # Its webhook is lost.
        programs.start("agent", *folder)
        await programs.start_controller("--no-agent")
        for job in later:
            await until(lambda job=job: job.status == "in_progress", 90)
            github.finish(job)
        assert container["Id"] in [
            it["Id"] for it in engine.containers(owner) if it["State"] == "running"
        ]
        github.finish(first)

        async def clean():
            left = engine.containers(owner) or engine.volumes(owner) or github.runners
            return not left and await programs.json("runners", "list") == []

        await until(clean, 60)
        assert (await programs.json("jobs", "get", first.id))["fault"] is None
        nursery.cancel_scope.cancel()


def left_in_work(programs, name):
    """`Path.glob` raises for a folder that is deleted under it."""
    return any(name in files for _, _, files in os.walk(programs.home / "agent/work"))


async def test_a_process_job_outlives_its_agent_sees_no_secret_and_leaves_no_folder():
    async with open_programs() as programs:
        github, post = programs.github, programs.home / "post"
        post.mkdir()
        post.chmod(0o777)
        _, folder, join_token = await join(programs, "--backend", "process")
        programs.start("agent", *folder, ZOOMIES_JOIN_TOKEN=join_token)
        await programs.json("pools", "create", "--name", "ci", "--backend", "process", *SMALL)
        script = f"""
            {{ env; cat /proc/$PPID/{{environ,cmdline}}; grep -r '' .. || true; }} >{post}/seen
            until [ -e {post}/go ]; do sleep 0.05; done
        """
        job = github.queue(["ci"], script=script)
        await until((post / "seen").exists, 60)
        programs.kill("agent")
        programs.start("agent", *folder)
        second = github.queue(["ci"], script="true")
        await until(lambda: second.conclusion == "success", 60)
        assert job.status == "in_progress"
        (post / "go").touch()
        await until(lambda: job.conclusion == "success")
        await until(lambda: not left_in_work(programs, "_job.sh"))
        seen = (post / "seen").read_text(errors="replace") + programs.logs()
        assert "PATH=" in seen
        assert not [it for it in (*secrets_of(programs), join_token) if it in seen]
        stored = [it for it in (programs.home / "controller").iterdir() if it.is_file()]
        assert {stat.S_IMODE(it.stat().st_mode) for it in stored} == {0o600}
        on_disk = b"".join(it.read_bytes() for it in stored if it.name != "admin-token")
        assert not [it for it in (*secrets_of(programs), join_token) if it.encode() in on_disk]


async def test_a_reusable_process_registers_itself_and_takes_job_after_job():
    async with open_programs() as programs:
        _, folder, _ = await join(programs, "--backend", "process")
        programs.start("agent", *folder)
        pool = "--name", "ci", "--backend", "process", "--max", 1, "--idle-timeout", "1s"
        scripts = "touch kept", 'test -e kept; test -z "$ACTIONS_RUNNER_INPUT_TOKEN"'
        jobs = [programs.github.queue(["ci"], script=it) for it in scripts]
        await programs.json("pools", "create", *pool, "--no-ephemeral", *SMALL)
        await until(lambda: all(it.conclusion for it in jobs), 60)
        assert [it.conclusion for it in jobs] == ["success", "success"]
        await until(lambda: not programs.github.runners)
        await until(lambda: not left_in_work(programs, "kept"))
