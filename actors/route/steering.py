"""An installation's side of its routes: it tells them of their jobs, and keeps their variables."""

from collections.abc import Iterable, Mapping

import trio

from actors.model.event import Event
from actors.model.job import Job
from actors.model.ports.github import GitHub
from actors.model.route import Reading, Route, RouteState
from actors.model.schema import one_line
from actors.route import messages as m
from actors.route.keeper import Keeper
from actors.route.variable import Position, position
from actors.runtime import now
from actors.runtime.reply import PATIENCE
from actors.world import Member, Restarted

Key = tuple[str, str, bool]  # Its scope, its name, and whether it is a mirror.


class Steering:
    def __init__(self, actor: Member, installation_id: str) -> None:
        self.routes: dict[str, Route] = {}
        self._actor, self._world, self._id = actor, actor.world, installation_id
        self._by_label: dict[str, list[str]] = {}
        self._states: dict[str, RouteState] = {}
        self._keys: dict[str, list[Key]] = {}
        self._keepers: dict[Key, Keeper] = {}
        self._agreed: dict[Keeper, str | None] = {}  # What each variable last held that was right.
        self._known: tuple[float | None, Mapping[str, float | None]] = None, {}

    def configure(self, github: GitHub) -> None:
        snapshot, self._github = self._world.snapshot, github
        known = self.routes
        self.routes = {k: it for k, it in snapshot.routes.items() if it.installation == self._id}
        self._by_label, self._keys = {}, {}
        old, self._keepers = self._keepers, {}
        for route in self.routes.values():
            for label in route.members:
                self._by_label.setdefault(label.lower(), []).append(route.id)
            for name in filter(None, (route.variable, route.mirror)):
                mirror = name == route.mirror
                key = snapshot.scope_of(route).lower(), name.upper(), mirror
                self._keys.setdefault(route.id, []).append(key)
                if key not in self._keepers:
                    self._keepers[key] = (
                        old.pop(key) if key in old else self._hire(route, name, mirror)
                    )
            if route.id not in known and self._actor.incarnation > 1:
                self._world.tell(route.id, Restarted(self._id))
        for keeper in old.values():
            keeper.close()
            self._agreed.pop(keeper, None)
        self._states = {k: it for k, it in self._states.items() if k in self.routes}
        self._show(self._keepers)
        self._publish(self.routes)

    def moved(self, old: Job | None, job: Job) -> None:
        if self._by_label and not (old and old.status == "completed"):
            asked = (self._by_label.get(it.lower(), ()) for it in job.labels)
            for route_id in dict.fromkeys(it for ids in asked for it in ids):
                self._world.tell(route_id, m.JobMoved(job))

    def restate(self, route_id: str, jobs: Iterable[Job]) -> None:
        labels = {it.lower() for it in self.routes[route_id].members}
        theirs = (it for it in jobs if not labels.isdisjoint(map(str.lower, it.labels)))
        self._world.tell(route_id, m.Ledgered(tuple(theirs)))
        self._vouch(route_id)

    def reconciled(self, at: float | None, sets: Mapping[str, float | None]) -> None:
        """`at` is the ledger's time. A label that a scale set serves has its own, in `sets`."""
        if (at, sets) != self._known:
            self._known = at, sets
            for route_id in self.routes:
                self._vouch(route_id)

    def steer(self, state: RouteState) -> None:
        if state.id in self.routes:
            self._states[state.id] = state
            self._show(self._keys[state.id])

    async def read(self, question: m.ReadVariables) -> None:
        keepers = [it for it in self._keepers.values() if question.route_ids & it.positions.keys()]
        slow = "GitHub did not answer in time, or its rate limit holds calls back. Try again."
        readings = {it: it.failure(slow) for it in keepers}

        async def look(keeper: Keeper) -> None:
            readings[keeper] = await keeper.check(question.repair)

        with trio.move_on_after(PATIENCE - 1):
            async with trio.open_nursery() as readers:
                for keeper in keepers:
                    readers.start_soon(look, keeper)
        question.reply.give(list(readings.values()))

    def _vouch(self, route_id: str) -> None:
        at, sets = self._known
        times = [sets.get(it.lower(), at) for it in self.routes[route_id].members]
        oldest = None if None in times else min(it for it in times if it is not None)
        self._world.tell(route_id, m.Reconciled(oldest))

    def _hire(self, route: Route, name: str, mirror: bool) -> Keeper:
        keeper = Keeper(name, route.repository, mirror, self._heard)
        self._actor.spawn(keeper.run)
        return keeper

    def _show(self, keys: Iterable[Key]) -> None:
        for key in keys:
            owners = (id for id, its_keys in self._keys.items() if key in its_keys)
            self._keepers[key].show({id: self._position(id) for id in owners}, self._github)

    def _position(self, route_id: str) -> Position | None:
        route, state = self.routes[route_id], self._states.get(route_id)
        return position(route, state) if state and state.current in route.members else None

    def _heard(self, keeper: Keeper, reading: Reading) -> None:
        self._publish(keeper.positions)
        if reading.verdict == "failed":
            return
        agreed, self._agreed[keeper] = self._agreed.get(keeper), reading.should_hold
        if reading.verdict == "written":
            details = {
                "routes": list(reading.routes),
                "repository": reading.repository,
                "was": reading.holds and one_line(reading.holds, 50_000),
                "value": reading.should_hold,
            }
            kind = "route.write" if agreed in (None, reading.holds) else "route.repair"
            self._actor.commit([Event(now(), kind, reading.variable, details)])
        for route_id, it in keeper.positions.items():
            if keeper.mirror and it and it.dropped and it.current == reading.should_hold:
                self._world.tell(route_id, m.Mirrored())

    def _publish(self, route_ids: Iterable[str]) -> None:
        for route_id in route_ids:
            if route_id in self._world.snapshot.routes:
                lasts = (self._keepers[key].last for key in self._keys.get(route_id, ()))
                self._world.board.variables[route_id] = {it.variable: it for it in lasts if it}
