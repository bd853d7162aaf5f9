"""Both ends of the link, over a real HTTP server on loopback."""

import socket
from functools import partial

import pytest
import trio
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from hypercorn import Config
from hypercorn.trio import serve
from structlog.testing import capture_logs

from actors.model.errors import Invalid, Refused
from actors.model.frames import NO_STAMP, Joined, JoinRequest, Orders, Report
from actors.model.host import Machine
from tests.transport.engine.launches import launch
from transport.link import client as client_module
from transport.link.client import MOST_IN_FLIGHT, LinkClient, join, retry_wait
from transport.link.protocol import JOIN_PATH, REPORT_PATH
from transport.link.server import LinkServer

ORDERS = Orders((1, 1, 1), "s", stop=("r",))


class Controller:
    def __init__(self):
        self.link, self.token = LinkServer(), "zooagent_1"
        self.reports, self.ports, self.requests = [], set(), 0
        self.gate = None  # While set, requests wait for it.
        self.app = FastAPI()
        self.app.post(REPORT_PATH)(self.report)
        self.app.post(JOIN_PATH)(self.join)

    async def start(self, nursery, port=0):
        config = Config.from_mapping(bind=f"127.0.0.1:{port}", errorlog=None, graceful_timeout=0)
        self.stop = trio.Event()
        (self.url,) = await nursery.start(
            partial(serve, self.app, config, shutdown_trigger=self.stop.wait)
        )

    async def report(self, request: Request):
        self.requests += 1
        self.ports.add(request.client.port)
        if request.headers["authorization"] != f"Bearer {self.token}":
            return refusal(401, "unauthorized", "unknown token")
        if self.gate is not None:
            await self.gate.wait()
        answer = await self.link.exchange("h", await request.body(), self.reports.append)
        return Response(answer, 200 if answer else 204)

    async def join(self, posted: Request):
        request = JoinRequest.model_validate_json(await posted.body())
        if request.token != "good":
            return refusal(401, "unauthorized", "the token is spent", "token")
        return {"host_id": "h", "name": request.name, "agent_token": self.token, "later": 1}

    async def heard(self, *numbers):
        await until(lambda: len(self.reports) >= len(numbers))
        assert tuple(it.number for it in self.reports) == numbers


def refusal(status, code, message, field=None):
    return JSONResponse({"error": {"code": code, "message": message, "field": field}}, status)


class Agent:
    """Like the real one, it reports a turn of the event loop after it is asked or ordered."""

    def __init__(self, nursery, url, token="zooagent_1"):
        self.link, self.number, self.orders = LinkClient(url, token), 0, []
        self.soon = partial(trio.lowlevel.current_trio_token().run_sync_soon, self.report)
        nursery.start_soon(self.link.run, self.obey, self.soon)

    def obey(self, orders):
        self.orders.append(orders)
        self.soon()

    def report(self):
        self.number += 1
        self.link.send(Report("s", self.number, NO_STAMP))


async def until(condition):
    with trio.fail_after(30):
        while not condition():
            await trio.sleep(0.002)


@pytest.fixture
async def controller(nursery):
    controller = Controller()
    await controller.start(nursery)
    return controller


async def test_orders_arrive_and_are_answered_by_exactly_one_report(controller, nursery):
    agent = Agent(nursery, controller.url)
    await controller.heard(1)
    controller.link.send("h", ORDERS)
    await controller.heard(1, 2)
    await trio.sleep(0.1)
    assert (agent.orders, agent.number) == ([ORDERS], 2)


async def test_what_a_new_runner_does_at_once_shares_the_report_of_its_start(
    controller, nursery, monkeypatch
):
    monkeypatch.setattr(client_module, "HEAD_START", 1.0)
    agent = Agent(nursery, controller.url)
    await controller.heard(1)
    controller.link.send("h", Orders((1, 1, 1), "s", start=(launch("docker"),)))
    await until(lambda: agent.number == 2)
    await trio.sleep(0.02)
    agent.report()
    await controller.heard(1, 3)


async def test_a_report_leaves_while_a_poll_is_parked_on_connections_that_are_kept(
    controller, nursery
):
    agent = Agent(nursery, controller.url)
    for number in range(1, 21):
        await controller.heard(*range(1, number + 1))
        agent.report()
    assert 2 <= len(controller.ports) <= MOST_IN_FLIGHT


async def test_reports_to_a_slow_controller_coalesce_into_the_latest(controller, nursery):
    controller.gate = trio.Event()
    agent = Agent(nursery, controller.url)
    for _ in range(20):
        await trio.sleep(0.001)
        agent.report()
    await until(lambda: controller.requests >= MOST_IN_FLIGHT)
    controller.gate.set()
    await until(lambda: agent.number in [it.number for it in controller.reports])
    assert controller.requests == MOST_IN_FLIGHT + 1


async def test_an_empty_answer_brings_a_fresh_report(controller, nursery):
    controller.link = LinkServer(poll=0.01)
    Agent(nursery, controller.url)
    await controller.heard(1, 2, 3)


async def test_a_restarted_controller_is_found_again(nursery):
    first, second = Controller(), Controller()
    with capture_logs() as logs:
        async with trio.open_nursery() as serving:
            await first.start(serving)
            agent = Agent(nursery, first.url)
            await first.heard(1)
            first.link.close()
            first.stop.set()
        await until(lambda: logs)
        await second.start(nursery, first.url.rpartition(":")[2])
        await until(lambda: second.reports)
        second.link.send("h", ORDERS)
        await until(lambda: agent.orders)
    assert [it["log_level"] for it in logs] == ["warning", "info"]


async def test_a_refused_credential_is_logged_once_and_tried_again(
    controller, nursery, monkeypatch
):
    monkeypatch.setattr(client_module, "DENIED_WAIT", 0.01)
    with capture_logs() as logs:
        Agent(nursery, controller.url, "zooagent_2")
        await until(lambda: controller.requests > 3)
        controller.token = "zooagent_2"
        await until(lambda: controller.reports)
    assert ["zoomies agent join" in it["event"] for it in logs] == [True]
    assert "zooagent_" not in str(logs)


def test_retries_are_quick_through_a_restart_and_never_over_five_seconds():
    assert [retry_wait(it) for it in (0, 2, 15, 30, 3600)] == [0.1, 1.0, 1.0, 2.0, 5.0]


def asking(token):
    return JoinRequest(token=token, name="one", machine=Machine())


async def test_joining_gives_the_credential(controller):
    joined = await join(controller.url + "/", asking("good"))
    assert joined == Joined(host_id="h", name="one", agent_token="zooagent_1")


async def test_a_refused_join_keeps_the_controllers_words(controller):
    with pytest.raises(Refused, match="the token is spent") as refused:
        await join(controller.url, asking("spent"))
    assert (refused.value.code, refused.value.field) == ("unauthorized", "token")


async def test_joining_something_else_says_so(controller):
    with pytest.raises(Refused, match=r"HTTP 404\) is not a Zoomies controller"):
        await join(controller.url + "/elsewhere", asking("good"))


async def test_joining_a_closed_port_names_the_address():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(Refused, match=f"cannot reach the controller at {url}"):
            await join(url, asking("good"))


@pytest.mark.parametrize("url", ["", "host:8080", "http://", "http://host:x", "http://host:99999"])
def test_a_malformed_address_is_refused(url):
    with pytest.raises(Invalid, match="write it like"):
        LinkClient(url, "zooagent_1")
