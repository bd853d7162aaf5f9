"""Watches the controllers that an agent is not talking to, for the moment when one takes over.

A leader that is frozen or cut off fails no poll until that times out, so failure is no signal.
"""

import random
import ssl
from collections.abc import Callable, Sequence

import httpx
import trio

from transport.link.http import endpoint, new_client
from transport.link.protocol import POLL, READY_PATH, WAIT_QUERY

BRIEF = 1.0
READY_AGAIN = 5.0


class Lookout:
    def __init__(self, urls: Sequence[str], tls: ssl.SSLContext | None) -> None:
        self.leader = urls[0]
        self._addresses = {it: endpoint(it, f"{READY_PATH}?{WAIT_QUERY}") for it in urls}
        self._tls = tls

    def start(
        self, nursery: trio.Nursery, failing: Callable[[], bool], on_change: Callable[[], None]
    ) -> None:
        if len(self._addresses) > 1:
            for url in self._addresses:
                nursery.start_soon(self._watch, url, failing, on_change)

    async def _watch(
        self, url: str, failing: Callable[[], bool], on_change: Callable[[], None]
    ) -> None:
        address, was_ready = self._addresses[url], False
        async with new_client(address, self._tls, POLL + 5) as client:
            while True:
                began = trio.current_time()
                ready = url == self.leader or await _is_ready(client, address)
                # One that stays ready beside a working leader is that leader by another name.
                if url != self.leader and ready and (failing() or not was_ready):
                    self.leader = url
                    on_change()
                was_ready = ready
                pause = READY_AGAIN if ready and url != self.leader else BRIEF
                await trio.sleep_until(began + pause * random.uniform(0.5, 1.0))


async def _is_ready(client: httpx.AsyncClient, address: httpx.URL) -> bool:
    try:
        return (await client.head(address)).status_code == 200
    except (httpx.HTTPError, ssl.SSLError):
        return False
