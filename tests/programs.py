"""`zoomies controller` and `zoomies fake-hosts` as processes of their own, as users run them."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager, suppress

import httpx
import psutil
import trio

from tests.daemon import until
from zoomies.sim.github import ConfigRefused

ZOOMIES = [sys.executable, "-c", "from zoomies.cli.main import main; main()"]
PATIENCE = 90


def environment(folder, **more):
    others = {key: it for key, it in os.environ.items() if not key.startswith("ZOOMIES_")}
    return others | {"ZOOMIES_STATE_DIR": str(folder)} | more


@asynccontextmanager
async def _process(command, **options):
    process = await trio.lowlevel.open_process(command, **options)
    try:
        yield process
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                await pipe.aclose()


class Controller:
    def __init__(self, folder, url, process, log, http):
        self.folder, self.url, self.process, self.http = folder, url, process, http
        self._log = log

    @property
    def log(self):
        return self._log.read_text()

    @property
    def cpu(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    @property
    def memory_mb(self):
        return psutil.Process(self.process.pid).memory_info().rss / 2**20

    async def status(self, path="/readyz"):
        """None when it does not answer."""
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return (await self.http.get(path, timeout=2)).status_code

    async def answers(self, status, patience=PATIENCE):
        async def does():
            return await self.status() == status

        await until(does, patience)

    async def call(self, method, path, body=None, **query):
        token = (self.folder / "admin-token").read_text().strip()
        headers = {"authorization": f"Bearer {token}"}
        reply = await self.http.request(
            method, f"/api/v1{path}", json=body, params=query, headers=headers
        )
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    async def count(self, path, **query):
        page = {"total": 0, "total_is_exact": False}
        while not page["total_is_exact"]:
            page = await self.call("GET", path, limit=1, offset=page["total"], **query)
        return page["total"]

    async def serve(self, github, most=100):
        """Installs the stand-in's organisation, with a pool `ci` on the pretend hosts."""
        keys = {"token": github.keys.token, "webhook_secret": github.keys.webhook_secret}
        await self.call("POST", "/installations", {"target": "acme", "api_url": github.url} | keys)
        pool = {"name": "ci", "max_runners": most, "host_selector": {"fake": "true"}}
        await self.call("POST", "/pools", pool)


@asynccontextmanager
async def start_controller(folder, port, *, under=(), **variables):
    """It is killed when the block ends. `under` is a command that runs it."""
    url, log = f"http://127.0.0.1:{port}", folder.with_name(f"{folder.name}.log")
    command = [*under, *ZOOMIES, "controller", "--listen", f"127.0.0.1:{port}", "--no-agent"]
    with log.open("a") as output:
        async with (
            _process(
                command, env=environment(folder, **variables), stdout=output, stderr=output
            ) as process,
            httpx.AsyncClient(base_url=url, trust_env=False, verify=False, timeout=60) as http,
        ):
            yield Controller(folder, url, process, log, http)


class FakeHosts:
    """Brings each runner that starts online at the stand-in, and ends it after its job."""

    def __init__(self, github, process):
        self._github, self.process = github, process
        self._orders, self._unsent = trio.open_memory_channel(float("inf"))
        self._runners = {}
        self.ready = trio.Event()
        self.starts = self.stopped_in_a_job = 0
        self.on_job = lambda job: None

    async def listen(self):
        rest = b""
        async for chunk in self.process.stdout:
            *lines, rest = (rest + chunk).split(b"\n")
            for line in lines:
                self._hear(**json.loads(line))
        raise RuntimeError("fake-hosts has ended")

    async def instruct(self):
        async for name in self._unsent:
            await self.process.stdin.send_all(b'{"runner": "%b", "exit": 0}\n' % name.encode())

    def _hear(self, event, runner=None, jit_config=None, **_):
        def leave(_why=None):
            self._runners.pop(runner, None)
            self._orders.send_nowait(runner)

        if event == "ready":
            self.ready.set()
        elif event == "start":
            self.starts += 1
            try:
                online = self._github.connect(jit_config, lambda job: self.on_job(job), leave)
            except ConfigRefused:
                return leave()
            if online.online:
                self._runners[runner] = online
        elif online := self._runners.pop(runner, None):
            self.stopped_in_a_job += online.busy
            self._github.disconnect(online)
        return None


@asynccontextmanager
async def start_fake_hosts(github, folder, count, capacity, **variables):
    """Enters once all have joined. They find their controller by its folder."""
    command = [*ZOOMIES, "fake-hosts", "--count", str(count), "--capacity", str(capacity)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with folder.with_name("fake-hosts.log").open("a") as log:
        async with (
            _process(command, env=environment(folder, **variables), stderr=log, **pipes) as process,
            trio.open_nursery() as nursery,
        ):
            hosts = FakeHosts(github, process)
            nursery.start_soon(hosts.listen)
            nursery.start_soon(hosts.instruct)
            with trio.fail_after(PATIENCE):
                await hosts.ready.wait()
            yield hosts
            nursery.cancel_scope.cancel()
