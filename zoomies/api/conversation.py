"""One connection's bytes, to and from Hypercorn's protocol.

Hypercorn's own server yields to the event loop a dozen times for each request, which costs more
than all that the actors do with it. This one yields only where it has to wait, and once a read.
"""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import trio
from hypercorn.config import Config
from hypercorn.events import Closed, Event, RawData, Updated
from hypercorn.protocol import ProtocolWrapper
from hypercorn.trio.task_group import TaskGroup, _handle
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import AppWrapper, ConnectionState, Scope

MOST_READ = 1 << 16
HANDSHAKE_TIME = 60.0
_GONE = (OSError, trio.BrokenResourceError, trio.ClosedResourceError)
_open_channel = trio.open_memory_channel[Any]  # A subscript costs as much as the call.

Stream = trio.SocketStream | trio.SSLStream[trio.SocketStream]


class _Requests(TaskGroup):
    async def spawn_app(
        self, app: AppWrapper, config: Config, scope: Scope, send: Callable[[Any], Awaitable[None]]
    ) -> Callable[[Any], Awaitable[None]]:
        inlet, outlet = _open_channel(config.max_app_queue_size)

        async def put(message: Any) -> None:
            try:
                inlet.send_nowait(message)
            except trio.WouldBlock:
                await inlet.send(message)

        async def receive() -> Any:
            try:
                return outlet.receive_nowait()
            except trio.WouldBlock:
                return await outlet.receive()

        self.spawn(_handle, app, config, scope, receive, send, None, None)
        return put


class Conversation:
    def __init__(self, stream: Stream, on_idle: Callable[[bool], None]) -> None:
        self._stream, self._on_idle = stream, on_idle
        self._plain = isinstance(stream, trio.SocketStream)
        carrier = stream if isinstance(stream, trio.SocketStream) else stream.transport_stream
        self._socket = carrier.socket
        self._turn = trio.StrictFIFOLock()
        self._head = b""

    async def run(self, app: AppWrapper, config: Config, context: WorkerContext) -> None:
        try:
            if isinstance(self._stream, trio.SSLStream):
                with trio.fail_after(HANDSHAKE_TIME):
                    await self._stream.do_handshake()
            ends = self._socket.getpeername()[:2], self._socket.getsockname()[:2]
        except (*_GONE, trio.TooSlowError):
            return
        async with _Requests() as requests:
            self._protocol = ProtocolWrapper(
                app,
                config,
                context,
                requests,
                ConnectionState({}),
                not self._plain,
                *ends,
                self._send,
                "http/1.1",
            )
            await self._protocol.initiate()
            while data := await self._read():
                await self._protocol.handle(RawData(data))
            if data is not None:
                await self._protocol.handle(RawData(data))
            await self._protocol.handle(Closed())
        await self._close()

    async def _read(self) -> bytes | None:
        """Empty once the client has said all, and None if the connection is gone."""
        while self._socket.fileno() >= 0:
            try:
                if not self._plain:
                    return bytes(await self._stream.receive_some(MOST_READ))
                await trio.lowlevel.wait_readable(self._socket)
                return os.read(self._socket.fileno(), MOST_READ)
            except BlockingIOError:
                continue
            except _GONE:
                break
        return None

    async def _send(self, event: Event) -> None:
        if isinstance(event, RawData):
            head, self._head = self._head, b""
            if not head and _body_follows(event.data):
                self._head = event.data
            elif head or event.data:
                await self._write(head + event.data)
        elif isinstance(event, Updated):
            self._on_idle(event.idle)
        else:
            await self._close()
            await self._protocol.handle(Closed())

    async def _write(self, data: bytes) -> None:
        try:
            if self._plain and not self._turn.locked():
                with suppress(BlockingIOError):
                    data = data[os.write(self._socket.fileno(), data) :]
            if data:
                with trio.CancelScope(shield=True):
                    async with self._turn:
                        await self._stream.send_all(data)
        except _GONE:
            await self._protocol.handle(Closed())

    async def _close(self) -> None:
        if isinstance(self._stream, trio.SocketStream):
            with suppress(*_GONE, trio.BusyResourceError):
                await self._stream.send_eof()
        await self._stream.aclose()


def _body_follows(data: bytes) -> bool:
    """Whether it is the head of an answer whose length is known, and so can wait for its body."""
    return data.startswith(b"HTTP/1.1 ") and b"\r\ncontent-length: " in data
