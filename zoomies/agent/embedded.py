"""The agent inside a controller, which makes a single machine a whole fleet."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import trio

from actors.agent.actor import AgentActor
from actors.agent.messages import REPORT_DUE
from actors.config import hosts
from actors.fleet import Fleet
from actors.model.frames import Orders, Report
from actors.model.ports.link import Downlink
from zoomies.agent.identity import machine_name
from zoomies.private_files import private_file, write_durably
from zoomies.store.opening import usable

HOST_ID = "embedded-host"


class SwitchedLink:
    """Hands the embedded agent its orders directly, and sends all others' over the real link.

    A deposed controller's go nowhere, so an agent that has yet to see the new epoch is safe too.
    """

    def __init__(self, remote: Downlink, leading: Callable[[], bool]) -> None:
        self._remote, self._leading = remote, leading
        self.local: dict[str, Callable[[Orders], None]] = {}

    def send(self, host_id: str, orders: Orders) -> None:
        if not self._leading():
            return
        if obey := self.local.get(host_id):
            obey(orders)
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
    one_of_several: bool = False,
) -> AsyncIterator[None]:
    """Controllers that share a database each have a host, which their state folders name."""
    # The engines are slow to import.
    from zoomies.agent.caretaker import Caretaker
    from zoomies.agent.site import open_site, probe_machine

    settings = fleet.snapshot.settings.agent
    embedded = {it.id: it for it in fleet.snapshot.hosts.values() if it.embedded}
    with usable(state_dir):
        noted = private_file(state_dir / HOST_ID).read_text(errors="replace").strip()
    others = embedded.keys() - {noted} if one_of_several or noted in embedded else set()
    known = next((it for id, it in embedded.items() if id not in others), None)
    # The agent's first report brings a known host up to date.
    machine = known.machine if known else await probe_machine(settings, state_dir)
    name = settings.name or machine_name()
    host = await fleet.edit(partial(hosts.embed, name=name, machine=machine, others=others))
    if host.id != noted:
        with usable(state_dir):
            write_durably(state_dir / HOST_ID, f"{host.id}\n".encode())
    async with open_site(settings, state_dir, host.id) as site, trio.open_nursery() as nursery:
        caretaker = Caretaker(site, _Inward(fleet, host.id), None)
        make = partial(AgentActor, site, caretaker, settings, fleet.world.random)
        agent = fleet.stage.supervise("agent", make)

        def obey(orders: Orders) -> None:
            caretaker.hear(orders)
            agent.tell(orders)

        link.local[host.id] = obey
        nursery.start_soon(caretaker.run, partial(agent.tell, REPORT_DUE))
        try:
            yield
        finally:
            agent.close()
            nursery.cancel_scope.cancel()
