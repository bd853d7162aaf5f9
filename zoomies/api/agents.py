"""The agents' two routes: joining with a join token, and reporting with an agent's own."""

from functools import partial

from actors.config import hosts
from actors.fleet import Fleet
from actors.model.errors import Denied
from actors.model.frames import JoinRequest
from actors.model.schema import validate
from actors.model.tokens import digest
from transport.link.codec import LARGEST_REPORT, MEDIA_TYPE
from transport.link.server import LinkServer
from zoomies.api.exchange import Exchange, Gate, json_object

LARGEST_JOIN = 128 << 10


class AgentDoor:
    def __init__(self, fleet: Fleet, link: LinkServer) -> None:
        self._fleet = fleet
        self._link = link
        self._joins = Gate(LARGEST_JOIN, places=2048, free_bytes=16 << 20)
        # Each host parks one poll, and may have others on the way that will replace it.
        self._reports = Gate(LARGEST_REPORT, 3 * hosts.MOST_HOSTS, free_bytes=8 * LARGEST_REPORT)

    async def join(self, exchange: Exchange) -> None:
        exchange.expect("POST")
        with self._joins:
            fields = json_object(await exchange.read(self._joins))
            if not fields.get("token"):
                raise Denied("joining takes a token from `zoomies hosts join-token create`")
            request = validate(JoinRequest, fields)
            joined = await self._fleet.edit(partial(hosts.join, request=request), by="agent")
        await exchange.answer(200, joined.model_dump_json().encode())

    async def report(self, exchange: Exchange) -> None:
        if not (host := self._fleet.snapshot.hosts_by_token.get(digest(exchange.bearer))):
            raise Denied("no host has this agent token; run `zoomies agent join` again")
        exchange.expect("POST")
        with self._reports:
            deliver = partial(self._fleet.report, host.id)
            orders = await self._link.exchange(host.id, await exchange.read(self._reports), deliver)
        await exchange.answer(200 if orders else 204, orders or b"", MEDIA_TYPE.encode())
