"""One HTTP request and its answer on bare ASGI, with every limit on what a caller may send."""

from dataclasses import dataclass
from typing import Any

import pydantic_core
import trio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from actors.model.errors import Invalid
from zoomies.api.errors import Turned

UPLOAD_TIME = 30.0
LINGER = 2.0
JSON = b"application/json"
_HINTS = {
    401: [(b"www-authenticate", b"Bearer")],
    429: [(b"retry-after", b"1")],
    503: [(b"retry-after", b"1")],
}


@dataclass(slots=True)
class Gate:
    """Bounds one kind of request: how many are in flight, and the bytes that are being read."""

    largest_body: int
    places: int
    free_bytes: int

    def __enter__(self) -> None:
        if not self.places:
            raise Turned(429, "busy", "too many requests are in flight; try again in a second")
        self.places -= 1

    def __exit__(self, *_: object) -> None:
        self.places += 1

    def check_size(self, size: int) -> None:
        if size > self.largest_body:
            limit = f"{self.largest_body // 1024} KB"
            raise Turned(413, "too_large", f"the body is past the limit of {limit}; send less")


class Exchange:
    __slots__ = ("_unread", "headers", "receive", "scope", "send")

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope, self.receive, self.send = scope, receive, send
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self._unread = True

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    @property
    def bearer(self) -> str:
        scheme, _, token = self.header(b"authorization").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else ""

    @property
    def declared_size(self) -> int:
        size = self.headers.get(b"content-length", b"")
        return int(size[:20]) if size.isdigit() else 0

    def expect(self, *methods: str) -> None:
        if self.scope["method"] not in methods:
            raise Turned(405, "method_not_allowed", f"this path takes only {methods[0]}")

    async def read(self, gate: Gate) -> bytes:
        """Bytes count against the gate as they arrive, so that a mere claim holds no room."""
        gate.check_size(self.declared_size)
        chunks, size = [], 0
        try:
            with trio.move_on_after(UPLOAD_TIME):
                while (message := await self.receive())["type"] == "http.request":
                    chunks.append(message.get("body", b""))
                    size += len(chunks[-1])
                    gate.free_bytes -= len(chunks[-1])
                    gate.check_size(size)
                    if gate.free_bytes < 0:
                        raise Turned(503, "busy", "too much is being uploaded; try again shortly")
                    if not message.get("more_body"):
                        self._unread = False
                        return b"".join(chunks)
        finally:
            gate.free_bytes += size
        raise Turned(408, "incomplete", f"the body did not all arrive within {UPLOAD_TIME:g} s")

    async def hand_to(self, app: ASGIApp, body: bytes, **state: object) -> None:
        """Lets `app` answer, once the body has been read."""
        unsent: list[Message] = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unsent.pop() if unsent else await self.receive()

        path = self.scope["raw_path"].decode("latin-1")  # So that a name may hold an escaped slash.
        await app({**self.scope, "state": state, "path": path}, receive, self.send)

    async def redirect(self, location: str) -> None:
        await self.answer(303, b"", JSON, (b"location", location.encode()))

    async def answer(
        self, status: int, body: bytes = b"", kind: bytes = JSON, *more: tuple[bytes, bytes]
    ) -> None:
        headers = [] if status == 204 else [(b"content-length", b"%d" % len(body)), *more]
        if body:
            headers += [(b"content-type", kind), *_HINTS.get(status, ())]
        await self.send({"type": "http.response.start", "status": status, "headers": headers})
        await self.send({"type": "http.response.body", "body": body, "more_body": self._unread})
        if self._unread:
            await self._finish_unread()

    async def _finish_unread(self) -> None:
        """Discards the rest of the body for a moment, so that its sender can read the answer.

        Hypercorn cannot even close a connection while its queue of body chunks is full.
        """
        ended = trio.Event()

        async def discard() -> None:
            while True:
                if not (await self.receive()).get("more_body"):
                    ended.set()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(discard)
            with trio.move_on_after(LINGER):
                await ended.wait()
            await self.send({"type": "http.response.body"})
            nursery.cancel_scope.cancel()


def json_object(body: bytes) -> dict[str, Any]:
    """The parser refuses deep nesting, endless numbers, and text that could not be stored."""
    try:
        value = pydantic_core.from_json(body or b"{}", allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"the body is not JSON that can be read: {error}") from None
    if not isinstance(value, dict):
        raise Invalid('the body must be a JSON object, such as {"name": "ci"}')
    return value
