"""A real controller in the test's own process, on real time and loopback, beside a stand-in GitHub.

Use `open_daemon`, or import the `daemon` fixture into a conftest.
"""

import inspect
import io
import json
import os
import time
from contextlib import asynccontextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

import httpx
import pytest
import trio

from actors.model.frames import JoinRequest
from actors.model.host import Machine
from actors.model.settings import AgentSettings
from actors.runtime import open_stage, set_clock
from transport.link.client import LinkClient, join
from zoomies.agent.program import serve
from zoomies.cli.main import main
from zoomies.controller import open_controller
from zoomies.sim.agenda import Agenda
from zoomies.sim.github import StandInGitHub
from zoomies.sim.github.server import open_server
from zoomies.sim.host import SimEngine
from zoomies.sim.pretend import PretendSite


@dataclass
class Ran:
    status: int
    out: str
    err: str


class Daemon:
    def __init__(self, controller, state_dir, github, github_server, http, api, stage, nursery):
        self.controller, self.state_dir = controller, state_dir
        self.url, self.fleet = controller.url, controller.fleet
        self.github, self.github_server = github, github_server
        self.http = http  # At the root, with no token.
        self.api = api  # At /api/v1, as the admin.
        self._stage, self._nursery, self._agenda = stage, nursery, Agenda()
        stage.supervise("agenda", lambda: self._agenda)

    async def call(self, method, path, body=None, **query):
        """The JSON of a call that has to succeed."""
        reply = await self.api.request(method, path, json=body, params=query)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    async def items(self, path, **query):
        return (await self.call("GET", path, **query))["items"]

    async def install(self, target="acme", **fields):
        keys = self.github.keys
        known = {"api_url": self.github.url, "token": keys.token}
        known |= {"target": target, "webhook_secret": keys.webhook_secret}
        return await self.call("POST", "/installations", known | fields)

    async def pool(self, name="ci", **fields):
        return await self.call("POST", "/pools", {"name": name} | fields)

    async def join(self, name="one", capacity=4, **machine):
        """Joins a pretend host over the real link, and returns its engine once it is healthy."""
        machine = Machine(**{"cpus": 8, "memory_mb": 16384} | machine)
        token = (await self.call("POST", "/join-tokens"))["token"]
        request = JoinRequest(token=token, name=name, machine=machine, capacity=capacity)
        joined = await join(self.url, request)
        engine = SimEngine(self.github, self._agenda, start_delay=0)
        site, link = PretendSite(machine, engine), LinkClient(self.url, joined.agent_token)
        self._nursery.start_soon(serve, self._stage, site, link, AgentSettings())
        hosts = self.fleet.board.hosts
        await until(lambda: joined.host_id in hosts and hosts[joined.host_id].health == "healthy")
        return engine

    async def job_is(self, job, status):
        """Waits until the API shows the job so, and returns what it shows."""

        async def shown():
            found = (await self.api.get(f"/jobs/{job.id}")).json()
            return found.get("status") == status and found

        return await until(shown)

    async def runners_are(self, *states):
        """Waits until the live runners are in exactly these states, and returns them."""

        async def shown():
            found = await self.items("/runners")
            return sorted(it["state"] for it in found) == sorted(states) and [found]

        return (await until(shown))[0]

    async def cli(self, *words, **environment):
        """Runs a command, which finds this controller by its state folder."""
        out, err = io.StringIO(), io.StringIO()
        others = {key: it for key, it in os.environ.items() if not key.startswith("ZOOMIES_")}
        environment = others | {"ZOOMIES_STATE_DIR": str(self.state_dir)} | environment
        with (
            mock.patch.dict(os.environ, environment, clear=True),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            await trio.to_thread.run_sync(main, [str(it) for it in words])
        return Ran(ended.value.code, out.getvalue(), err.getvalue())

    async def says(self, *words):
        """What a command prints, which has to succeed."""
        ran = await self.cli(*words)
        assert ran.status == 0, ran.err
        return ran.out

    async def json(self, *words):
        return json.loads(await self.says(*words, "--json"))


async def until(check, patience=20):
    """The first true result of `check`, which may be async."""
    with trio.fail_after(patience):
        while True:
            result = check()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await trio.sleep(0.01)


@asynccontextmanager
async def open_daemon(state_dir, *, agent=False, settings=None, github=None, listen="127.0.0.1:0"):
    """GitHub delivers its webhooks. An actor that crashes fails the test."""
    set_clock(time.time())
    github, crashes = github or StandInGitHub(), []
    async with (
        open_server(github) as server,
        open_controller(state_dir, listen, agent=agent, settings=settings) as controller,
        _client(controller.url) as http,
        _client(f"{controller.url}/api/v1", Authorization=f"Bearer {controller.token}") as api,
        open_stage(crashes.append) as stage,
        trio.open_nursery() as nursery,
    ):
        server.webhook_url = controller.url + controller.fleet.snapshot.settings.github.webhook_path
        yield Daemon(controller, state_dir, github, server, http, api, stage, nursery)
        nursery.cancel_scope.cancel()
    assert not crashes
    assert not controller.fleet.board.crashes


def _client(url, **headers):
    return httpx.AsyncClient(
        base_url=url, headers=headers, trust_env=False, verify=False, timeout=20
    )


@pytest.fixture
async def daemon(tmp_path):
    """With the organisation `acme` installed, and no host."""
    async with open_daemon(tmp_path / "state") as it:
        await it.install()
        yield it
