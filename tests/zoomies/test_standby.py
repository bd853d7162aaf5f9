"""Two real controllers on one PostgreSQL, with a real agent link to each."""

import math
import shutil
import signal
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import trio

from actors.model.frames import JoinRequest
from actors.model.host import Machine
from actors.model.settings import AgentSettings
from actors.runtime import open_stage, set_clock
from tests.daemon import until
from tests.postgres import PASSWORD, free_port, postgres, postgres_server  # noqa: F401
from tests.programs import start_controller
from transport.link.client import LinkClient, join
from zoomies.agent.program import serve
from zoomies.sim.agenda import Agenda
from zoomies.sim.github import StandInGitHub
from zoomies.sim.github.server import open_server
from zoomies.sim.host import SimEngine
from zoomies.sim.pretend import PretendSite

TAKEOVER = 10


class Relay:
    """Carries TCP to the port that `choose` names. While cut, it drops all and closes nothing."""

    def __init__(self, choose):
        self._choose, self.cut = choose, False

    async def start(self, nursery):
        (listener,) = await nursery.start(partial(trio.serve_tcp, self._carry, 0, host="127.0.0.1"))
        self.port = listener.socket.getsockname()[1]
        return self

    async def _carry(self, near):
        async def pump(source, sink):
            with suppress(trio.BrokenResourceError):
                async for data in source:
                    if self.cut:
                        await trio.sleep(math.inf)
                    await sink.send_all(data)
            if not self.cut:
                both.cancel_scope.cancel()

        if port := await self._choose():
            with suppress(OSError):
                far = await trio.open_tcp_stream("127.0.0.1", port)
                async with far, trio.open_nursery() as both:
                    both.start_soon(pump, near, far)
                    both.start_soon(pump, far, near)


class Pair:
    async def agent(self, url, *standbys):
        machine = Machine(cpus=16, memory_mb=65536)
        token = (await self.first.call("POST", "/join-tokens"))["token"]
        labels = {"fake": "true"}
        joined = await join(url, JoinRequest(token=token, name="a", machine=machine, labels=labels))
        site = PretendSite(machine, SimEngine(self.github, self.agenda, start_delay=0))
        link = LinkClient(url, joined.agent_token, standbys=standbys)
        self.nursery.start_soon(serve, self.stage, site, link, AgentSettings())

    async def deliver(self, controller, job):
        headers, body = self.github.webhook(job)
        reply = await controller.http.post("/webhooks/github", headers=headers, content=body)
        return reply.status_code

    async def run_a_job(self, controller):
        job = self.github.queue(["self-hosted", "ci"])
        assert await self.deliver(controller, job) == 202
        await until(lambda: job.status == "in_progress", TAKEOVER)
        assert await self.deliver(controller, job) == 202
        return job

    async def all_run_on(self, controller, *jobs):
        async def stored():
            runners = (await controller.call("GET", "/runners"))["items"]
            return names <= {it["name"] for it in runners if it["state"] == "busy"} and runners

        names = {it.runner.name for it in jobs}
        assert len(await until(stored)) == len(names) == len(jobs)
        assert [it.status for it in jobs] == ["in_progress"] * len(jobs)


@asynccontextmanager
async def open_pair(folder, server):
    """`first` leads, and reaches the database through `line`. `second` stands by."""

    async def database():
        return server.port

    set_clock(time.time())
    it, crashes = Pair(), []
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        it.github, it.agenda, it.ports = StandInGitHub(), Agenda(), (free_port(), free_port())
        await enter(open_server(it.github))
        it.stage, it.nursery = (
            await enter(open_stage(crashes.append)),
            await enter(trio.open_nursery()),
        )
        stack.callback(it.nursery.cancel_scope.cancel)
        it.stage.supervise("agenda", lambda: it.agenda)
        it.line = await Relay(database).start(it.nursery)
        url = server.url_at(it.line.port)
        it.first = await enter(
            start_controller(folder / "a", it.ports[0], ZOOMIES_DATABASE_URL=url)
        )
        await it.first.answers(200)
        await it.first.serve(it.github)
        (folder / "b").mkdir()
        for name in ("encryption.key", "admin-token", "tls-key.pem"):
            shutil.copy(folder / "a" / name, folder / "b")
        url = server.url
        it.second = await enter(
            start_controller(folder / "b", it.ports[1], ZOOMIES_DATABASE_URL=url)
        )
        await it.second.answers(503)
        yield it
    assert not crashes
    assert PASSWORD not in it.first.log + it.second.log


async def test_behind_one_address_a_killed_leaders_jobs_go_on_and_a_lost_database_is_waited_for(
    tmp_path,
    postgres,  # noqa: F811
):
    async with open_pair(tmp_path, postgres) as pair:
        first, second = pair.first, pair.second

        async def ready_one():
            for controller, port in zip((first, second), pair.ports, strict=True):
                if controller.process.poll() is None and await controller.status() == 200:
                    return port
            return None

        balancer = await Relay(ready_one).start(pair.nursery)
        await pair.agent(f"http://127.0.0.1:{balancer.port}")
        jobs = [await pair.run_a_job(first)]
        paths = ("/readyz", "/api/v1/hosts", "/", "/healthz")
        assert [await second.status(it) for it in paths] == [503, 503, 503, 200]
        assert await pair.deliver(second, jobs[0]) == 503

        first.process.kill()
        await second.answers(200, TAKEOVER)
        jobs.append(await pair.run_a_job(second))

        await trio.to_thread.run_sync(postgres.crash)
        try:
            assert await pair.deliver(second, late := pair.github.queue(["other"])) == 503
            await until(lambda: second.log.count("standing by") > 1)
            assert await pair.deliver(second, late) == 503
        finally:
            await trio.to_thread.run_sync(postgres.start)
        await second.answers(200, TAKEOVER)
        jobs.append(await pair.run_a_job(second))
        await pair.all_run_on(second, *jobs)


async def test_given_both_addresses_an_agent_follows_when_the_leader_is_cut_off_or_frozen(
    tmp_path,
    postgres,  # noqa: F811
):
    async with open_pair(tmp_path, postgres) as pair:
        first, second = pair.first, pair.second
        await pair.agent(first.url, second.url)
        jobs = [await pair.run_a_job(first)]

        pair.line.cut, lost = True, pair.github.queue(["other"])
        with trio.fail_after(TAKEOVER):
            assert await pair.deliver(first, lost) == 503
            await second.answers(200)
        assert await until(first.status) == 503  # It hangs up as its term ends, about now.
        jobs.append(await pair.run_a_job(second))

        pair.line.cut = False
        await until(lambda: "another controller leads" in first.log)
        second.process.send_signal(signal.SIGSTOP)  # Its agent's poll neither ends nor fails.
        await first.answers(200, TAKEOVER)
        jobs.append(await pair.run_a_job(first))
        second.process.send_signal(signal.SIGCONT)
        assert await pair.deliver(second, pair.github.queue(["other"])) == 503
        await pair.all_run_on(first, *jobs)

        for controller in (second, first):
            controller.process.terminate()
            assert await controller.process.wait() == 0
