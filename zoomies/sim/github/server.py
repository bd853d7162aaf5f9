"""The stand-in on a loopback port: its REST API, its webhooks, and the line to its runners."""

import codecs
import json
import logging
import math
import secrets
from base64 import b64decode
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import parse_qs

import httpx
import trio
from hypercorn.config import Config
from hypercorn.trio import serve
from hypercorn.typing import ASGIReceiveCallable, ASGISendCallable, HTTPScope, Scope

from transport.github.messages import Request
from zoomies.sim.github import program
from zoomies.sim.github.hook import Delivery
from zoomies.sim.github.organisation import ConfigRefused
from zoomies.sim.github.records import Gone, Job, Runner
from zoomies.sim.github.service import ROOT
from zoomies.sim.github.standin import StandInGitHub

COURIERS = 8  # Deliveries in flight. As with GitHub's, they may overtake each other.
DELIVERY_TIMEOUT = 10
_RESULTS = {"success": "Succeeded", "cancelled": "Canceled"}
_Post = tuple[str, Delivery]


@dataclass(slots=True)
class Server:
    url: str
    webhook_url: str | None  # May be changed at any time. While it is None, webhooks are lost.
    deliveries: Counter[int | None] = field(default_factory=Counter)  # By status. None: no answer.


@asynccontextmanager
async def open_server(
    github: StandInGitHub, webhook_url: str | None = None
) -> AsyncIterator[Server]:
    """Serves at `github.url`, and under /api/v3 there. It runs on real time: call `set_clock`."""
    config = Config()
    config.bind = ["127.0.0.1:0"]
    config.backlog, config.keep_alive_timeout, config.keep_alive_max_requests = 1024, 120, 2**31
    config.errorlog = logging.getLogger(__name__)
    config.errorlog.setLevel(logging.WARNING)
    outbox, pending = trio.open_memory_channel[_Post](math.inf)

    def post(job: Job) -> None:
        github.hook.send(github.payload(job))

    def carry(delivery: Delivery) -> None:
        if server.webhook_url:
            outbox.send_nowait((server.webhook_url, delivery))

    client = httpx.AsyncClient(trust_env=False, timeout=DELIVERY_TIMEOUT)
    async with client, trio.open_nursery() as nursery:
        urls = await nursery.start(partial(serve, _App(github), config, mode="asgi"))
        server = Server(urls[0], webhook_url)
        github.url = server.url
        for _ in range(COURIERS):
            nursery.start_soon(_deliver, client, pending, server, github)
        github.hook.carry = carry
        github.watchers.append(post)
        try:
            yield server
        finally:
            github.watchers.remove(post)
            nursery.cancel_scope.cancel()


async def _deliver(
    client: httpx.AsyncClient,
    pending: trio.MemoryReceiveChannel[_Post],
    server: Server,
    github: StandInGitHub,
) -> None:
    async for url, delivery in pending:
        headers, body = github.signed("workflow_job", delivery.payload, delivery.guid)
        status = None
        with suppress(httpx.HTTPError):  # GitHub does not try again.
            status = (await client.post(url, headers=headers, content=body)).status_code
        server.deliveries[status] += 1
        delivery.status = status or 0


class _App:
    def __init__(self, github: StandInGitHub) -> None:
        self._github = github
        self._connected: dict[str, Runner] = {}  # By JIT config.

    async def __call__(
        self, scope: Scope, receive: ASGIReceiveCallable, send: ASGISendCallable
    ) -> None:
        if scope["type"] == "lifespan":
            await receive()
            await send({"type": "lifespan.startup.complete"})
            await trio.sleep_forever()
        if scope["type"] != "http" or (body := await _body(receive)) is None:
            return
        path = scope["path"]
        if path == "/_runner/listen":
            await self._listen(body.decode("latin-1"), receive, send)
        elif path == "/_runner/configure":
            await self._configure(body, send)
        elif path.endswith("/settings/apps/new"):
            await self._make_app(scope, body, send)
        elif path.startswith("/_runner/result/"):
            if (runner := self._connected.get(body.decode("latin-1"))) and runner.job:
                self._github.finish(runner.job, "success" if path.endswith("/0") else "failure")
            await _reply(send, 204, {}, b"")
        elif path.startswith(program.DOWNLOADS):
            tarball = program.tarball(self._github.url)
            await _reply(send, 200, {"content-type": "application/octet-stream"}, tarball)
        else:
            await self._rest(scope, body, send)

    async def _configure(self, body: bytes, send: ASGISendCallable) -> None:
        token, name, labels, group = b64decode(body).decode().split("\n")[:4]
        try:
            runner = self._github.enrol(token, name, labels.split(","), group)
        except ConfigRefused as refusal:
            return await _reply(send, 401, {}, f"{refusal}\n".encode())
        return await _reply(send, 200, {}, runner.jit_config.encode())

    async def _make_app(self, scope: HTTPScope, body: bytes, send: ASGISendCallable) -> None:
        """As if the person had pressed GitHub's button."""
        manifest, code = json.loads(parse_qs(body.decode())["manifest"][0]), secrets.token_hex(20)
        self._github.keys.manifests[code] = manifest
        back = f"{manifest['redirect_url']}?code={code}&{scope['query_string'].decode()}"
        await _reply(send, 302, {"location": back}, b"")

    async def _rest(self, scope: HTTPScope, body: bytes, send: ASGISendCallable) -> None:
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        target = b"?".join((scope["raw_path"], scope["query_string"])).decode("latin-1")
        request = Request(scope["method"], self._github.url + target, headers, _decoded(body))
        response = await self._github.send(request)
        content = b"" if response.body is None else json.dumps(response.body).encode()
        if content and ROOT in request.url:
            content = codecs.BOM_UTF8 + content  # As the Actions service may.
        headers = {"content-type": "application/json; charset=utf-8", **response.headers}
        headers.pop("date", None)  # Hypercorn sends its own.
        await _reply(send, response.status, headers, content)

    async def _listen(
        self, jit_config: str, receive: ASGIReceiveCallable, send: ASGISendCallable
    ) -> None:
        """Holds a runner's line open, and takes its closing for the runner's death."""
        tell, told = trio.open_memory_channel[str](math.inf)

        def on_job(job: Job) -> None:
            name = " ".join(job.name.split()) or "job"
            tell.send_nowait(f"job {_word(name)} {_word(job.script)}")

        def on_gone(why: Gone) -> None:
            job = self._connected[jit_config].job
            tell.send_nowait(f"{why} {_RESULTS.get((job and job.conclusion) or '', 'Failed')}")
            tell.close()

        def on_rest(job: Job) -> None:
            tell.send_nowait(f"rest {_RESULTS.get(job.conclusion or '', 'Failed')}")

        async def relay() -> None:
            await _say(send, "online")
            async for line in told:
                await _say(send, line)
            await send({"type": "http.response.body", "body": b"", "more_body": False})

        try:
            runner = self._github.connect(jit_config, on_job, on_gone, on_rest)
            self._connected[jit_config] = runner
        except ConfigRefused:
            return await _reply(send, 401, {}, b"deleted\n")
        try:
            await _start(send, 200, {})
            async with trio.open_nursery() as nursery:
                nursery.start_soon(relay)
                await receive()  # The request has been read, so this is the disconnection.
                nursery.cancel_scope.cancel()
        finally:
            self._github.disconnect(runner)
            del self._connected[jit_config]


def _word(text: str) -> str:
    """Any text as one word, which `printf %b` turns back."""
    return "".join(f"\\x{byte:02x}" for byte in text.encode(errors="replace"))


def _decoded(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        return None


async def _body(receive: ASGIReceiveCallable) -> bytes | None:
    """None if the caller hung up first."""
    body = b""
    while (event := await receive())["type"] == "http.request":
        body += event["body"]
        if not event["more_body"]:
            return body
    return None


async def _start(send: ASGISendCallable, status: int, headers: Mapping[str, str]) -> None:
    raw = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": raw})


async def _say(send: ASGISendCallable, line: str) -> None:
    await send({"type": "http.response.body", "body": f"{line}\n".encode(), "more_body": True})


async def _reply(
    send: ASGISendCallable, status: int, headers: Mapping[str, str], body: bytes
) -> None:
    await _start(send, status, {**headers, "content-length": str(len(body))} if body else headers)
    await send({"type": "http.response.body", "body": body, "more_body": False})
