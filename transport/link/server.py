"""The controller's end of the link: one parked poll for each host. It knows no web framework."""

from collections.abc import Callable
from dataclasses import dataclass, field

import trio

from actors.model.frames import Orders, Report
from transport.link.codec import decode_report, encode_orders
from transport.link.protocol import POLL


@dataclass(slots=True)
class _Poll:
    session: str
    number: int
    orders: Orders | None = None
    wait: trio.CancelScope = field(default_factory=trio.CancelScope)


class LinkServer:
    def __init__(self, poll: float = POLL) -> None:
        self._poll = poll
        self._parked: dict[str, _Poll] = {}
        self._closed = False

    def send(self, host_id: str, orders: Orders) -> None:
        """With no poll parked they are dropped: the next report shows that the agent is behind."""
        if poll := self._parked.get(host_id):
            poll.orders = orders
            poll.wait.cancel()

    async def exchange(
        self, host_id: str, body: bytes, deliver: Callable[[Report], None]
    ) -> bytes | None:
        """Gives the body of a 200, or None for a 204. Raises `Refused` for a bad frame."""
        report = decode_report(body)
        if self._closed:
            return None
        parked = self._parked.get(host_id)
        if parked and parked.session == report.session and parked.number > report.number:
            return None  # It was overtaken on the way, by one that says all that it does.
        if parked:
            parked.wait.cancel()
        poll = self._parked[host_id] = _Poll(report.session, report.number)
        poll.wait.relative_deadline = self._poll
        try:
            deliver(report)
            del report, body  # Neither is worth its memory for the length of a poll.
            with poll.wait:
                await trio.sleep_forever()
        finally:
            if self._parked.get(host_id) is poll:
                del self._parked[host_id]
        return encode_orders(poll.orders) if poll.orders else None

    def close(self) -> None:
        """Answers every poll, now and from now on, so that the HTTP server can stop."""
        self._closed = True
        for poll in self._parked.values():
            poll.wait.cancel()
