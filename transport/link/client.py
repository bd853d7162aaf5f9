"""The agent's end of the link: joining, and then keeping one poll parked at the controller."""

import math
import random
import ssl
from collections.abc import Callable, Sequence

import httpx
import structlog
import trio
from pydantic import ValidationError

from actors.model.errors import Refused
from actors.model.frames import Joined, JoinRequest, Orders, Report
from transport.link.codec import LARGEST_ORDERS, MEDIA_TYPE, decode_orders, encode_report
from transport.link.http import endpoint, new_client, post, refusal
from transport.link.lookout import Lookout
from transport.link.protocol import JOIN_PATH, POLL, REPORT_PATH

MOST_IN_FLIGHT = 3
GRACE = 1.0  # How long the agent has to send a report that it owes, before it is asked for one.
HEAD_START = 0.01  # For runners, over the report of them. What they do by then shares that report.
BRIEF = 1.0  # A poll that ends sooner than this was never really parked.
DENIED_WAIT = 30.0
JOIN_WAIT = 30.0

log = structlog.get_logger()


async def join(url: str, request: JoinRequest, tls: ssl.SSLContext | None = None) -> Joined:
    """Raises `Refused`, with the controller's own words when it has any."""
    address = endpoint(url, JOIN_PATH)
    async with new_client(address, tls, JOIN_WAIT) as client:
        return await join_by(client, address, request)


async def join_by(client: httpx.AsyncClient, address: httpx.URL, request: JoinRequest) -> Joined:
    body, headers = request.model_dump_json().encode(), {"Content-Type": "application/json"}
    status, reply = await post(client, address, headers, body, 1 << 16)
    try:
        return Joined.model_validate_json(reply, extra="ignore")
    except ValidationError:
        raise refusal(status, reply) from None


def retry_wait(failing_for: float) -> float:
    """The longest pause before another try: a second while a restart is likely, then up to five."""
    return min(0.1 + failing_for, max(1.0, failing_for / 15), 5.0)


class LinkClient:
    def __init__(
        self,
        url: str,
        agent_token: str,
        tls: ssl.SSLContext | None = None,
        standbys: Sequence[str] = (),
    ) -> None:
        self._lookout = Lookout([url, *standbys], tls)
        self._with_leader = trio.CancelScope()
        self._headers = {"Authorization": f"Bearer {agent_token}", "Content-Type": MEDIA_TYPE}
        self._tls = tls
        self._pending: Report | None = None
        self._sent = 0  # Only the newest request counts as the poll: it supersedes the others.
        self._in_flight = 0
        self._quiet_at = -math.inf  # When to ask for a report. Never, while the poll is out.
        self._paused_until = -math.inf
        self._failing_since: float | None = None
        self._complaint = ""  # The code of the failure that was logged last.
        self._idle = trio.CancelScope()

    def send(self, report: Report) -> None:
        """Replaces any report that has not left yet."""
        self._pending = report
        self._idle.cancel()

    async def run(self, on_orders: Callable[[Orders], None], on_quiet: Callable[[], None]) -> None:
        """Runs until cancelled. `on_quiet` asks for a report, since only a report is a poll."""
        async with trio.open_nursery() as nursery:
            self._lookout.start(nursery, lambda: bool(self._complaint), self._follow)
            while True:
                with trio.CancelScope() as self._with_leader:
                    await self._poll(on_orders, on_quiet)

    def _follow(self) -> None:
        log.info("another controller leads, and the agent follows it")
        self._paused_until, self._failing_since, self._complaint = -math.inf, None, ""
        self._with_leader.cancel()

    async def _poll(
        self, on_orders: Callable[[Orders], None], on_quiet: Callable[[], None]
    ) -> None:
        self._address = endpoint(self._lookout.leader, REPORT_PATH)
        self._in_flight, self._quiet_at = 0, -math.inf
        client = new_client(self._address, self._tls, POLL + 10)
        async with client, trio.open_nursery() as nursery:
            while True:
                now = trio.current_time()
                if now < self._paused_until:
                    await self._wait(self._paused_until)
                elif self._pending and self._in_flight < MOST_IN_FLIGHT:
                    body, self._pending = encode_report(self._pending), None
                    self._sent += 1
                    self._in_flight += 1
                    self._quiet_at = math.inf
                    nursery.start_soon(self._exchange, client, body, self._sent, on_orders)
                elif self._pending:
                    await self._wait(math.inf)
                elif now < self._quiet_at:
                    await self._wait(self._quiet_at)
                else:
                    self._quiet_at = now + GRACE
                    on_quiet()

    async def _wait(self, deadline: float) -> None:
        with trio.CancelScope(deadline=deadline) as self._idle:
            await trio.sleep_forever()

    async def _exchange(
        self,
        client: httpx.AsyncClient,
        body: bytes,
        number: int,
        on_orders: Callable[[Orders], None],
    ) -> None:
        began, orders, failure, status = trio.current_time(), None, None, 0
        try:
            status, reply = await post(client, self._address, self._headers, body, LARGEST_ORDERS)
            if status == 200:
                orders = decode_orders(reply)
            elif status != 204:
                failure = refusal(status, reply)
        except Refused as refused:
            failure = refused
        self._in_flight -= 1
        now = trio.current_time()
        newest, held = number == self._sent, now - began >= BRIEF
        if failure:
            if held and failure.code != "timeout":  # It was parked, so this trouble is new.
                self._failing_since = None
            if newest:
                self._complain(failure, denied=status == 401)
                self._pause(now, denied=status == 401)
        elif orders or held or not newest:
            self._recover()
        else:  # The controller is stopping, or a twin of this agent keeps taking the poll.
            self._pause(now, denied=False)
        if newest:
            self._quiet_at = now + GRACE if orders else now
        if orders:
            if orders.start:
                self._paused_until = max(self._paused_until, now + HEAD_START)
            on_orders(orders)
        self._idle.cancel()

    def _pause(self, now: float, denied: bool) -> None:
        if self._failing_since is None:
            self._failing_since = now
        longest = DENIED_WAIT if denied else retry_wait(now - self._failing_since)
        self._paused_until = now + longest * random.uniform(0.5, 1.0)

    def _complain(self, failure: Refused, denied: bool) -> None:
        if failure.code == self._complaint:
            return
        self._complaint = failure.code
        if denied:
            log.error(
                "the controller does not accept this agent's credential: its host was deleted or "
                "joined again from elsewhere. Run `zoomies agent join` with a new join token"
            )
        else:
            log.warning("a report failed, and the agent keeps trying", cause=failure.message)

    def _recover(self) -> None:
        if self._complaint:
            log.info("the controller is answering again")
        self._failing_since, self._complaint = None, ""
