"""The listening socket, and Hypercorn on each connection that it accepts."""

import logging
import math
import resource
import socket
import ssl
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import Any

import structlog
import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.worker_context import WorkerContext

from actors.model.errors import Conflict
from actors.model.settings import ADDRESS
from zoomies.api.conversation import Conversation, Stream
from zoomies.api.errors import Turned, reply_to

BACKLOG = 4096
MOST = 40_000  # Connections, whatever the size of the fleet.
OTHER_FILES = 256  # Kept for the database, GitHub and the engine.
PARTING = 0.1
KEEP_ALIVE = 120.0  # Longer than any client's, so that it is the client that hangs up.
GRACE = 1.0  # How long the requests in flight have when the server stops.
TLS_HANDSHAKE = b"\x16"  # No HTTP request starts with it.
_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}

log = structlog.get_logger()


def listen_on(address: str) -> socket.socket:
    parts = ADDRESS.fullmatch(address)
    assert parts  # The settings have checked it.
    host, family = parts[1] or parts[2], socket.AF_INET6 if parts[1] else socket.AF_INET
    both = host == "::" and socket.has_dualstack_ipv6()
    try:
        return socket.create_server(
            (host, int(parts[3])), family=family, backlog=BACKLOG, dualstack_ipv6=both
        )
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise Conflict(
            "cannot_listen",
            f"cannot listen on {address} ({cause}): stop what has that port, or give --listen "
            "another address of this machine",
        ) from None


def url_of(listener: socket.socket) -> str:
    """How this machine reaches it."""
    host, port, *_ = listener.getsockname()
    host = _EVERYWHERE.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(
    app: Any,
    listener: socket.socket,
    most_connections: Callable[[], int] = lambda: MOST,
    tls: Callable[[], ssl.SSLContext] | None = None,
) -> AsyncIterator[None]:
    """A connection that raises ends alone. Under Hypercorn's own `serve` it would end all."""
    config = Config.from_mapping(
        keep_alive_max_requests=1 << 60,
        include_server_header=False,
        errorlog=logging.getLogger("hypercorn.error"),
    )
    context, files = WorkerContext(None), resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    ceiling = min(max(files - OTHER_FILES, files // 2), MOST) if files > 0 else MOST
    streams: set[Any] = set()
    wrapped, idle = ASGIWrapper(app), OrderedDict[Any, float]()  # Since when, oldest first.

    def hang_up(idle_before: float) -> None:
        while idle and next(iter(idle.values())) <= idle_before:
            idle.popitem(last=False)[0].socket.close()

    def mark(stream: Any, is_idle: bool) -> None:
        if is_idle:
            idle.setdefault(stream, trio.current_time())
        else:
            idle.pop(stream, None)

    async def converse(stream: Any) -> None:
        try:
            full = len(streams) >= (most := min(most_connections(), ceiling))
            streams.add(stream)
            idle[stream] = trio.current_time()
            if full:  # Idle sockets must not keep a webhook out, so the oldest of them gives way.
                loser, _ = idle.popitem(last=False)
                streams.discard(loser)
                await _turn_away(loser, most, unread=loser is stream)
                if loser is stream:
                    return
            if spoken := await _as_spoken(stream, tls):
                await Conversation(spoken, partial(mark, stream)).run(wrapped, config, context)
        except Exception:
            log.warning("a connection failed", exc_info=True)
        finally:
            stream.socket.close()
            streams.discard(stream)
            idle.pop(stream, None)

    async def cut_off() -> None:
        """A write to a client that has stopped reading is shielded from cancellation."""
        try:
            while not context.terminated.is_set():
                with trio.move_on_after(KEEP_ALIVE / 10):
                    await context.terminated.wait()
                hang_up(trio.current_time() - KEEP_ALIVE)
            hang_up(math.inf)
            await trio.sleep(GRACE)
        finally:
            for stream in streams:
                stream.socket.close()
        connections.cancel_scope.cancel()

    listeners = [trio.SocketListener(trio.socket.from_stdlib_socket(listener))]
    async with trio.open_nursery() as watch:
        watch.start_soon(cut_off)
        async with trio.open_nursery() as connections:
            async with trio.open_nursery() as accepting:
                serve = partial(trio.serve_listeners, handler_nursery=connections)
                accepting.start_soon(serve, converse, listeners)
                yield
                accepting.cancel_scope.cancel()
            await context.terminated.set()
        watch.cancel_scope.cancel()


async def _as_spoken(
    stream: trio.SocketStream, tls: Callable[[], ssl.SSLContext] | None
) -> Stream | None:
    """One port serves both plain HTTP and the controller's own TLS. None if it says nothing."""
    first = b""
    with suppress(OSError, trio.ClosedResourceError), trio.move_on_after(KEEP_ALIVE):
        first = await stream.socket.recv(1, socket.MSG_PEEK)
    if not first:
        return None
    if tls and first == TLS_HANDSHAKE:
        return trio.SSLStream(stream, tls(), server_side=True, https_compatible=True)
    return stream


async def _turn_away(stream: trio.SocketStream, most: int, unread: bool) -> None:
    cause = f"the controller is at its limit of {most} connections: close some, and try again"
    _, body = reply_to(Turned(503, "too_many_connections", cause))
    head = (
        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\n"
        f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
    )
    gone = suppress(trio.BrokenResourceError, trio.ClosedResourceError, trio.BusyResourceError)
    # A socket's own `with` does not wake its reader, who would block the next to get its number.
    with closing(stream.socket), gone, trio.move_on_after(PARTING):
        await stream.send_all(head.encode() + body)
        while unread and await stream.receive_some():  # Or closing would reset the connection.
            pass
