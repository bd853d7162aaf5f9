"""The supervision tree, and the one door through which the outside talks to it."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

import trio

from actors.config.actor import ConfigActor
from actors.config.draft import Draft
from actors.config.messages import Edit
from actors.config.upkeep import Upkeep
from actors.host.actor import HostActor
from actors.host.messages import FetchLog, PrewarmNow, Reported
from actors.installation.actor import InstallationActor
from actors.installation.messages import Deliver, Probe
from actors.model.errors import Conflict, NotFound
from actors.model.frames import Report
from actors.model.host import Host
from actors.model.installation import Installation
from actors.model.job import JobNews
from actors.model.pool import Pool
from actors.model.route import Reading, Route, RouteState
from actors.model.runner import Runner
from actors.model.settings import Setting
from actors.model.size_pin import SizePin
from actors.model.snapshot import Change, Snapshot
from actors.model.views import Board, Crashed
from actors.placement.actor import PlacementActor
from actors.pool.actor import PoolActor
from actors.pool.messages import DrainHost, DrainRunner, HostLost, RemoveRunner
from actors.route.actor import RouteActor
from actors.route.messages import ReadVariables, Rescue
from actors.runtime import Actor, Crash, Reply, Stage, Unanswered, ask, first_cause, now, open_stage
from actors.scheduler.actor import SchedulerActor
from actors.sizing.survey import Survey
from actors.world import Reconfigured, World

T = TypeVar("T")
Owned = Installation | Host | Pool | Route
OWNERS: dict[type, Callable[[World, str], Actor]] = {
    Installation: InstallationActor,
    Host: HostActor,
    Pool: PoolActor,
    Route: RouteActor,
}


class Fleet:
    """Calls that wait raise `Refused` for a bad request, and `Unanswered` for a failed actor."""

    def __init__(self, world: World, stage: Stage, environment: Mapping[str, object]) -> None:
        self.world = world
        self.stage = stage
        self.ready = trio.Event()
        self._supervise("config", partial(ConfigActor, world, environment, self._publish))

    @property
    def snapshot(self) -> Snapshot:
        return self.world.snapshot

    @property
    def board(self) -> Board:
        return self.world.board

    async def edit(self, make: Callable[[Draft], T], by: str = "controller") -> T:
        """Makes a change with the functions of `actors.config`: all of it, or none."""
        result: T = await ask(self.world.addresses["config"], partial(Edit, make, by))
        return result

    def rehearse(self, make: Callable[[Draft], T]) -> tuple[T, Draft]:
        """What `edit` would answer and change, with nothing changed."""
        draft = Draft(self.snapshot, self.board, now(), self.world.random)
        result = make(draft)
        Upkeep().run(draft)
        return result, draft

    async def deliver(self, installation_id: str, news: JobNews) -> None:
        """Returns once a webhook's news is stored."""
        await self._ask(installation_id, partial(Deliver, news))

    async def probe(self, installation_id: str) -> None:
        """Returns once the installation's status shows the result."""
        await self._ask(installation_id, Probe)

    def access_changed(self, installation_id: str) -> None:
        self.world.tell(installation_id, Probe())

    def report(self, host_id: str, report: Report) -> None:
        self.world.tell(host_id, Reported(report))

    async def drain_runner(
        self, runner: Runner, by: str, confirm: bool = False, patience: float | None = None
    ) -> Runner:
        """A busy runner needs `confirm`. It finishes its job, unless `patience` runs out first."""
        question = partial(DrainRunner, runner.id, by, confirm, patience)
        return await self._ask(runner.pool_id, question)

    async def remove_runner(self, runner: Runner, by: str, force: bool = False) -> Runner:
        """`force` works in any state, and fails the job of a busy runner."""
        return await self._ask(runner.pool_id, partial(RemoveRunner, runner.id, by, force))

    def drain_host(self, host_id: str, patience: float | None = None) -> None:
        """Retires a cordoned host's idle runners, and its busy ones after any `patience`."""
        for pool_id in self.snapshot.pools:
            self.world.tell(pool_id, DrainHost(host_id, patience))

    async def runner_log(self, runner: Runner) -> str:
        """The last lines of a live runner, from its agent, or those kept of one that failed."""
        if not runner.placed:
            return runner.log
        try:
            return await self._ask(runner.host_id, partial(FetchLog, runner.id))
        except Unanswered:
            silent = f"the host of {runner.name} is not answering; check that its agent runs"
            raise Conflict("host.silent", silent) from None

    def prewarm(self, pool: Pool) -> tuple[int, list[Host]]:
        """Returns the round that was asked for, and the hosts whose status will show it."""
        snapshot, round = self.snapshot, int(now() * 1000)
        survey = Survey(snapshot.hosts.values(), [pool], snapshot.settings)
        hosts = [host for fit in survey.fits(pool) if fit.allocation for host in fit.kind.hosts]
        for host in hosts:
            self.world.tell(host.id, PrewarmNow(pool.id, round))
        return round, hosts

    async def read_variables(self, routes: Sequence[Route], repair: bool) -> list[Reading]:
        """What these routes' variables hold on GitHub now. Only `repair` writes."""
        question = partial(ReadVariables, frozenset(it.id for it in routes), repair)
        readings: list[Reading] = []
        for installation_id in dict.fromkeys(it.installation for it in routes):
            readings += await self._ask(installation_id, question)
        return readings

    async def _ask(self, name: str, question: Callable[[Reply[T]], object]) -> T:
        if name not in self.world.addresses:
            raise NotFound(f"{name} has been deleted")
        return await ask(self.world.addresses[name], question)

    def _supervise(self, name: str, make: Callable[[], Actor]) -> None:
        self.world.addresses[name] = self.stage.supervise(name, make)

    def _publish(self, snapshot: Snapshot, change: Change | None) -> None:
        world = self.world
        change = snapshot.since(world.snapshot) if change is None else change
        world.snapshot = snapshot
        if not self.ready.is_set():
            self._supervise("scheduler", partial(SchedulerActor, world))
            self._supervise("placement", partial(PlacementActor, world))
        told = {"placement": None}
        for document in change.put:
            if isinstance(document, Owned) and document.id in world.addresses:
                told[document.id] = None
        if change.touches(Setting, Pool, SizePin, Host, Route):
            told |= dict.fromkeys(snapshot.installations)
        if change.touches(Setting, Pool):
            told |= dict.fromkeys(snapshot.hosts)
        if change.touches(Setting):
            told |= dict.fromkeys(snapshot.pools)
        if snapshot.routes and change.touches(Pool, Host, Installation):
            told |= dict.fromkeys(snapshot.routes)
        for name in told:
            world.tell(name, Reconfigured(change))
        for document in change.put:
            if isinstance(document, Owned) and document.id not in world.addresses:
                self._supervise(document.id, partial(OWNERS[type(document)], world, document.id))
        for document in change.delete:
            if isinstance(document, Owned):
                self._dismiss(document)
        self.ready.set()

    def _dismiss(self, document: Owned) -> None:
        if address := self.world.addresses.pop(document.id, None):
            address.close()
        self.board.forget(document.id)
        if isinstance(document, Host):
            for pool_id in self.snapshot.pools:
                self.world.tell(pool_id, HostLost(document.id, f"{document.name} was deleted"))
        elif isinstance(document, Route):
            self.world.store.commit((), [RouteState(id=document.id)], lambda error: None)
            for pool_id in self.snapshot.pools:
                self.world.tell(pool_id, Rescue(document.id, (), {}))


def note_crash(board: Board, crash: Crash) -> None:
    earlier = board.crashes.get(crash.actor)
    count = earlier.count + 1 if earlier else 1
    board.crashes[crash.actor] = Crashed(crash.at, type(first_cause(crash.error)).__name__, count)


@asynccontextmanager
async def open_fleet(
    world: World, environment: Mapping[str, object], on_crash: Callable[[Crash], None]
) -> AsyncIterator[Fleet]:
    """Runs a controller's actors. `environment` holds the settings that win over stored ones."""

    def crashed(crash: Crash) -> None:
        if isinstance(cause := first_cause(crash.error), Conflict) and not fleet.ready.is_set():
            unreadable.append(cause)  # No restart would mend it.
            return fleet.ready.set()
        note_crash(world.board, crash)
        return on_crash(crash)

    unreadable: list[Conflict] = []
    async with open_stage(crashed) as stage:
        fleet = Fleet(world, stage, environment)
        await fleet.ready.wait()
        if not unreadable:
            yield fleet
    if unreadable:
        raise unreadable[0]
