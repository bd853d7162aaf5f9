"""The agent inside a controller, which makes a single machine a whole fleet."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from actors.agent.actor import AgentActor
from actors.config import hosts
from actors.fleet import Fleet
from actors.model.frames import Orders, Report
from actors.model.ports.link import Downlink
from actors.runtime import Address
from zoomies.agent.identity import machine_name


class SwitchedLink:
    """Hands the embedded agent its orders directly, and sends all others' over the real link."""

    def __init__(self, remote: Downlink) -> None:
        self._remote = remote
        self.local: dict[str, Address] = {}

    def send(self, host_id: str, orders: Orders) -> None:
        if agent := self.local.get(host_id):
            agent.tell(orders)
        else:
            self._remote.send(host_id, orders)


class _Inward:
    def __init__(self, fleet: Fleet, host_id: str) -> None:
        self._fleet, self._host_id = fleet, host_id

    def send(self, report: Report) -> None:
        self._fleet.report(self._host_id, report)


@asynccontextmanager
async def embed_agent(
    fleet: Fleet,
    link: SwitchedLink,
    state_dir: Path,
) -> AsyncIterator[None]:
    from zoomies.agent.site import open_site, probe_machine  # The engines are slow to import.

    settings = fleet.snapshot.settings.agent
    known = next((it for it in fleet.snapshot.hosts.values() if it.embedded), None)
    # The agent's first report brings a known host up to date.
    machine = known.machine if known else await probe_machine(settings, state_dir)
    name = settings.name or machine_name()
    host = await fleet.edit(partial(hosts.embed, name=name, machine=machine))
    async with open_site(settings, state_dir, host.id) as site:
        make = partial(AgentActor, site, _Inward(fleet, host.id), settings, fleet.world.random)
        agent = link.local[host.id] = fleet.stage.supervise("agent", make)
        try:
            yield
        finally:
            agent.close()
