"""A real agent on a real engine, joined to an in-process controller, whose runners run scripts.

The containers have no network, so `RealHost` carries word between each and the stand-in GitHub.
"""

import shlex
from contextlib import asynccontextmanager
from dataclasses import replace

import trio

from actors.model.frames import JoinRequest
from actors.model.settings import AgentSettings
from actors.runtime import open_stage
from tests.daemon import open_daemon, until
from transport.link.client import LinkClient, join
from zoomies.agent.program import serve
from zoomies.agent.site import open_site, probe_machine

RUN_SH = """#!/bin/sh
trap 'exit 0' USR1
trap 'exit 130' INT
mkfifo /dev/shm/job
echo "2030-01-01 00:00:00Z: Listening for Jobs"
script=$(cat /dev/shm/job)
echo "2030-01-01 00:00:00Z: Running job: test"
sh -ec "$script"
echo "step $?"
while :; do sleep 0.1; done
"""


class ShownSite:
    """A real site whose samples say what the test wants in some figures."""

    def __init__(self, site, figures):
        self._site, self.figures = site, figures

    def __getattr__(self, name):
        return getattr(self._site, name)

    @property
    def usage(self):
        return self._site.usage and replace(self._site.usage, **self.figures)

    async def watch(self, changed):
        self.changed = changed
        await self._site.watch(changed)


class RealHost:
    def __init__(self, daemon, engine, owner, site):
        self.daemon, self.engine, self.owner, self.site = daemon, engine, owner, site
        self._taken = set()

    def show(self, **figures):
        self.site.figures |= figures
        self.site.changed()

    async def pool(self, name="ci", **fields):
        image = self.engine.image(RUN_SH)
        return await self.daemon.pool(name, backend=self.engine.backend, image=image, **fields)

    async def shell(self, container, script):
        return await trio.to_thread.run_sync(self.engine.run, container, script)

    async def start(self, script, label="ci"):
        """Queues a job, and returns it with its container once that runs the script."""

        async def fresh():
            await trio.sleep(0.05)
            found = await trio.to_thread.run_sync(self.engine.containers, self.owner)
            running = {it["Id"] for it in found if it["State"] == "running"}
            return next(iter(running - self._taken), None)

        github = self.daemon.github
        job = github.queue([label], name="build")
        self._taken.add(container := await until(fresh, 60))
        variables = dict(it.split("=", 1) for it in self.engine.inspect(container)["Config"]["Env"])
        github.connect(
            variables["ACTIONS_RUNNER_INPUT_JITCONFIG"],
            on_gone=lambda why: self.engine.kill(container, "SIGUSR1"),
        )
        ready = "until [ -p /dev/shm/job ]; do sleep 0.05; done"
        await self.shell(container, f"{ready}; echo {shlex.quote(script)} >/dev/shm/job")
        return job, container

    async def script_ended(self, container):
        """Returns whether it passed."""

        async def log():
            await trio.sleep(0.1)
            reply = self.engine.api.get(f"/containers/{container}/logs", params={"stdout": 1})
            return b"step " in reply.raise_for_status().content and reply.content

        return b"step 0" in await until(log, 120)

    async def finish(self, job, container):
        """Waits for the script, tells GitHub how it went, and returns what the API then shows."""

        async def recorded():
            found = await self.daemon.job_is(job, "completed")
            return found["peak_memory_mb"] is not None and found

        passed, status = await self.script_ended(container), self.daemon.fleet.board.hosts
        await until(lambda: any(it.peaks and not it.exit for it in status[self.owner].runners))
        self.daemon.github.finish(job, "success" if passed else "failure")
        return await until(recorded, 60)

    async def cgroup(self, container):
        """The CPU quota in hundredths and the memory limit in MB, as the kernel has them."""
        files = "cpu.max memory.max cpu/cpu.cfs_quota_us memory/memory.limit_in_bytes"
        script = f"cd /sys/fs/cgroup; cut -d' ' -f1 {files} 2>/dev/null"
        quota, memory = map(int, (await self.shell(container, script)).split())
        return quota // 1000, memory >> 20

    async def cgroup_is(self, container, cpus, memory_mb):
        async def reached():
            await trio.sleep(0.1)
            return await self.cgroup(container) == (cpus, memory_mb)

        await until(reached, 30)


@asynccontextmanager
async def open_real_host(engine, folder, capacity=2, settings=None, shown=None, **agent):
    agent = AgentSettings(docker_host=engine.address, **agent)
    async with open_daemon(folder / "state", settings=settings) as daemon:
        await daemon.install()
        machine = await probe_machine(agent, folder)
        token = (await daemon.call("POST", "/join-tokens"))["token"]
        request = JoinRequest(token=token, name="real", machine=machine, capacity=capacity)
        joined = await join(daemon.url, request)
        crashes = []
        async with (
            open_site(agent, folder, joined.host_id) as real,
            open_stage(crashes.append) as stage,
            trio.open_nursery() as nursery,
        ):
            site = ShownSite(real, dict(shown or {}))
            link = LinkClient(daemon.url, joined.agent_token)
            nursery.start_soon(serve, stage, site, link, agent)
            try:
                yield RealHost(daemon, engine, joined.host_id, site)
            finally:
                nursery.cancel_scope.cancel()
                for container in engine.containers(joined.host_id):
                    engine.kill(container["Id"])
                    engine.api.delete(f"/containers/{container['Id']}", params={"force": 1})
        assert not crashes
