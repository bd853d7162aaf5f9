import time
from contextlib import asynccontextmanager
from functools import partial

import pytest
import trio

from actors.model.errors import Invalid
from actors.model.ports.github import Unavailable
from actors.runtime import set_clock
from tests.transport.github.clients import ObedientPacer
from transport.github.messages import Request
from transport.github.rest import RestGitHub
from transport.github.wire import IN_FLIGHT, open_wire
from zoomies.sim.github import StandInGitHub
from zoomies.sim.github.server import open_server

OK = "200 OK\r\nSet-Cookie: a=b"
SECRET = {"authorization": "Bearer s3cret"}


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@asynccontextmanager
async def canned(head, gate=None):
    """A server with one reply. Yields its URL and the requests that it heard."""
    heard = []

    async def answer(stream):
        heard.append((await stream.receive_some()).decode())
        if gate is not None:
            await gate.wait()
        await stream.send_all(f"HTTP/1.0 {head}\r\n\r\n<html>".encode() if head else b"")

    async with trio.open_nursery() as nursery:
        (listener,) = await nursery.start(partial(trio.serve_tcp, answer, 0, host="127.0.0.1"))
        yield f"http://127.0.0.1:{listener.socket.getsockname()[1]}", heard
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize("prefix", ["", "/api/v3/"])
async def test_an_app_pages_and_revalidates_over_http(prefix):
    set_clock(time.time())
    github, pacer = StandInGitHub(), ObedientPacer()
    async with open_server(github) as server, open_wire() as send:
        at = github.installation(app=True).model_copy(update={"api_url": server.url + prefix})
        client = RestGitHub(at, pacer, send)
        async with trio.open_nursery() as nursery:
            for n in range(110):
                nursery.start_soon(client.register, f"r{n}", ["x"], 1)
        listed = await client.runners()
        assert len(listed) == 110
        assert await client.runners() is listed
        assert await client.deregister(listed[0].id) == "removed"


async def test_a_redirect_to_another_server_goes_without_the_token():
    async with (
        canned(OK) as (there, heard_there),
        canned(f"307 Moved\r\nLocation: {there}/new") as (here, heard_here),
        open_wire() as send,
    ):
        response = await send(Request("GET", here, SECRET))
    assert (response.status, response.body) == (200, None)
    assert "s3cret" in heard_here[0]
    assert "s3cret" not in heard_there[0]


async def test_the_environments_proxy_is_used(monkeypatch):
    async with canned(OK) as (proxy, heard), canned(OK) as (url, heard_directly):
        monkeypatch.setenv("HTTP_PROXY", proxy)
        async with open_wire() as send:
            await send(Request("GET", f"{url}/x", {}))
    assert heard[0].startswith(f"GET {url}/x ")
    assert not heard_directly


@pytest.mark.parametrize(
    ("name", "value"),
    [("SSL_CERT_FILE", "no-such.pem"), ("HTTPS_PROXY", "ftp://u:s3cret@127.0.0.1")],
)
async def test_a_bad_environment_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(Invalid, match=name) as error:
        async with open_wire():
            pass
    assert "s3cret" not in str(error.value)


async def test_silence_and_hanging_up_are_unavailable():
    async with canned(OK, trio.Event()) as (silent, _), open_wire(patience=0.05) as send:
        with pytest.raises(Unavailable, match="no answer within"):
            await send(Request("GET", silent, SECRET))
    async with canned(None) as (rude, _), open_wire() as send:
        with pytest.raises(Unavailable, match="Cannot reach"):
            await send(Request("GET", rude, SECRET))


async def test_a_hundred_calls_fly_at_once_and_the_rest_wait():
    gate = trio.Event()
    async with canned(OK, gate) as (url, heard), open_wire() as send, trio.open_nursery() as calls:
        for _ in range(IN_FLIGHT + 20):
            calls.start_soon(send, Request("GET", url, {}))
        while len(heard) < IN_FLIGHT:
            await trio.sleep(0.01)
        await trio.sleep(0.05)
        at_once = len(heard)
        gate.set()
    assert (at_once, len(heard)) == (IN_FLIGHT, IN_FLIGHT + 20)
    assert not any("cookie" in request.lower() for request in heard)
