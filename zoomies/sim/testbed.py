"""The real actors, wired to fakes. The simulator replays traces on it, and tests drive it by hand.

The controller can be crashed and started again while the hosts, GitHub and the store go on.
All share one stage, so that a frame costs no turn of the event loop.
"""

import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from random import Random

import trio

from actors.agent.actor import AgentActor
from actors.fleet import Fleet, note_crash
from actors.installation.messages import Deliver
from actors.model.frames import Orders, Report
from actors.model.host import Host
from actors.model.job import JobNews
from actors.model.settings import AgentSettings
from actors.runtime import Address, Crash, Reply, Stage, open_stage, set_clock
from actors.world import World
from transport.github.messages import Send
from transport.github.rest import RestGitHub
from transport.github.webhooks import news_in
from zoomies.sim import github
from zoomies.sim.agenda import Agenda
from zoomies.sim.github.hook import Delivery
from zoomies.sim.host import SimEngine, SimSite
from zoomies.sim.store import MemoryStore
from zoomies.sim.virtual_time import Leaper

BEGINNING = 1_700_000_000.0
# What becomes of a message: the delay of each copy that arrives. One that is lost has none.
Fate = Callable[[], tuple[float, ...]]


def at_once() -> tuple[float, ...]:
    return (0.0,)


@dataclass(slots=True)
class SimHost:
    id: str
    name: str
    site: SimSite
    engine: SimEngine
    agent: Address
    orders: Fate = at_once
    reports: Fate = at_once

    @property
    def link(self) -> Fate:
        return self.orders

    @link.setter
    def link(self, both_ways: Fate) -> None:
        self.orders = self.reports = both_ways


class TimedStage(Stage):
    placement_s = 0.0  # The real time that the scheduler and placement have taken.
    leaper: Leaper | None = None

    def leap(self, seconds: float) -> bool:
        return self.leaper is not None and self.leaper.leap(seconds)

    def deliver(self, address: Address) -> int:
        if address.name not in ("scheduler", "placement"):
            return Stage.deliver(self, address)
        began = time.perf_counter()
        count = Stage.deliver(self, address)
        self.placement_s += time.perf_counter() - began
        return count


class _Receipt(Reply[None]):
    def __init__(self, delivery: Delivery) -> None:
        super().__init__()
        self._delivery = delivery

    def give(self, value: None) -> None:
        self._delivery.status = 202


class _Uplink:
    def __init__(self, testbed: "Testbed", host_id: str) -> None:
        self._testbed, self._host_id = testbed, host_id

    def send(self, report: Report) -> None:
        testbed = self._testbed
        testbed.carry(testbed.hosts[self._host_id].reports, partial(self._arrive, report))

    def _arrive(self, report: Report) -> None:
        if fleet := self._testbed.fleet:
            self._testbed.on_report(self._host_id, report)
            fleet.report(self._host_id, report)


class Testbed:
    __test__ = False

    def __init__(self, stage: TimedStage, seed: int) -> None:
        self.stage = stage
        self.random = Random(seed)
        self.github = github.StandInGitHub(seed=seed)
        self.store = MemoryStore()
        self.agenda = Agenda()
        self.crashes: list[Crash] = []
        self.hosts: dict[str, SimHost] = {}
        self.fleet: Fleet | None = None  # None while the controller is down.
        self.webhooks: Fate = at_once
        self.call_github: Send = self.github.send  # Read at each start of a controller.
        self.on_report: Callable[[str, Report], None] = lambda host_id, report: None
        self.environment: Mapping[str, object] = {}
        self._epoch = 0
        self._agent_settings = AgentSettings()
        self.keeps_deliveries = False  # Whether GitHub can send a webhook again, which costs time.
        self.github.watchers.append(self._announce)
        self.github.hook.carry = self._post

    async def start_controller(self) -> Fleet:
        fleet = self.launch_controller()
        await fleet.ready.wait()
        return fleet

    def launch_controller(self) -> Fleet:
        """Its actors have yet to read the store."""
        self._epoch += 1
        client = partial(RestGitHub, send=self.call_github)
        world = World(self.store, self, client, self._epoch, self.random)
        self.fleet = Fleet(world, self.stage, self.environment)
        return self.fleet

    def crash_controller(self) -> None:
        """Drops every actor, and every commit that is not yet durable."""
        for address in self.fleet.world.addresses.values() if self.fleet else ():
            address.close()
        self.fleet = None
        self.store.crash()

    def crashed(self, crash: Crash) -> None:
        self.crashes.append(crash)
        if self.fleet and crash.actor in self.fleet.world.addresses:
            note_crash(self.fleet.board, crash)

    def boot(self, host: Host, start_delay: float) -> SimHost:
        """Starts the agent of a host that the controller knows."""
        assert self.fleet
        self._agent_settings = self.fleet.snapshot.settings.agent
        engine = SimEngine(self.github, self.agenda, start_delay, host.machine.memory_mb)
        site = SimSite(host.machine, engine)
        agent = self._agent(host.id, host.name, site)
        self.hosts[host.id] = SimHost(host.id, host.name, site, engine, agent)
        return self.hosts[host.id]

    def restart_agent(self, host: SimHost) -> None:
        host.agent.close()
        host.agent = self._agent(host.id, host.name, host.site)

    def _agent(self, host_id: str, name: str, site: SimSite) -> Address:
        make = partial(AgentActor, site, _Uplink(self, host_id), self._agent_settings, self.random)
        return self.stage.supervise(f"agent of {name}", make)

    def carry(self, fate: Fate, arrive: Callable[[], object]) -> None:
        for delay in fate():
            if delay:
                self.agenda.after(delay, arrive)
            else:
                arrive()

    def send(self, host_id: str, orders: Orders) -> None:
        if host := self.hosts.get(host_id):
            self.carry(host.orders, lambda: host.agent.tell(orders))

    def deliver(self, news: JobNews, delivery: Delivery | None = None) -> None:
        """A webhook arrives. Nobody waits for its answer, since GitHub does not try again."""
        for installation in self.fleet.snapshot.installations.values() if self.fleet else ():
            if self.fleet and installation.covers(news.repository):
                reply = _Receipt(delivery) if delivery else Reply[None]()
                self.fleet.world.tell(installation.id, Deliver(news, reply))
                return

    def _announce(self, job: github.Job) -> None:
        if self.keeps_deliveries:
            self.github.hook.send(self.github.payload(job))
        elif news := news_in(self.github.payload(job)):
            self.carry(self.webhooks, partial(self.deliver, news))

    def _post(self, delivery: Delivery) -> None:
        if news := news_in(delivery.payload):
            self.carry(self.webhooks, partial(self.deliver, news, delivery))


@asynccontextmanager
async def open_testbed(seed: int = 0) -> AsyncIterator[Testbed]:
    """Meant for Trio's mock clock. The controller is not started yet."""
    set_clock(BEGINNING)
    async with (
        open_stage(lambda crash: bed.crashed(crash), TimedStage) as stage,
        trio.open_nursery() as nursery,
    ):
        assert isinstance(stage, TimedStage)
        bed: Testbed = Testbed(stage, seed)
        nursery.start_soon(bed.store.run)
        address = stage.supervise("agenda", lambda: bed.agenda)
        while not address.actor:
            await trio.lowlevel.checkpoint()
        yield bed
        nursery.cancel_scope.cancel()
