"""HTTP on a bare socket, where the server's short cuts could show."""

from contextlib import asynccontextmanager

import pytest
import trio

from zoomies.api.exchange import Exchange, Gate
from zoomies.api.server import listen_on, serving

LARGE = 8 << 20  # More than a socket takes at once.


async def echo(scope, receive, send):
    exchange = Exchange(scope, receive, send)
    if scope["path"] == "/stream":
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await trio.sleep_forever()
    body = await exchange.read(Gate(LARGE, 1, LARGE))
    await exchange.answer(200, body or scope["path"].encode())


@asynccontextmanager
async def connection():
    with listen_on("127.0.0.1:0") as listener:
        address = listener.getsockname()
        async with serving(echo, listener), await trio.open_tcp_stream(*address) as stream:
            yield stream


def head(line, size=0, more=""):
    return f"{line} HTTP/1.1\r\nhost: x\r\ncontent-length: {size}\r\n{more}\r\n".encode()


async def read_until(stream, ending):
    read = bytearray()
    with trio.fail_after(30):
        while not read.endswith(ending):
            more = await stream.receive_some()
            assert more, bytes(read[-200:])
            read += more
    return bytes(read)


async def test_requests_sent_together_are_answered_in_order():
    async with connection() as stream:
        await stream.send_all(head("GET /one") + head("HEAD /two") + head("GET /three"))
        read = await read_until(stream, b"/three")
    bodies = [it.partition(b"\r\n\r\n")[2] for it in read.split(b"HTTP/1.1 200")[1:]]
    assert bodies == [b"/one", b"", b"/three"]


@pytest.mark.parametrize(
    "body",
    [b"HTTP/1.1 200 \r\ncontent-length: 1\r\n", b"." * (LARGE - 1) + b"!"],
    ids=["like a head", "large"],
)
async def test_a_body_comes_back_whole(body):
    async with connection() as stream:
        await stream.send_all(head("POST /", len(body)) + body)
        assert (await read_until(stream, body[-40:])).partition(b"\r\n\r\n")[2] == body


@pytest.mark.parametrize(
    ("request_", "status"),
    [(head("GET /stream"), b"200"), (head("POST /", 1, "expect: 100-continue\r\n"), b"100")],
)
async def test_a_head_with_no_length_does_not_wait_for_a_body(request_, status):
    async with connection() as stream:
        await stream.send_all(request_)
        assert (await read_until(stream, b"\r\n\r\n")).startswith(b"HTTP/1.1 " + status)
