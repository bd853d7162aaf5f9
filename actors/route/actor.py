"""A route actor owns the route's state: where it points, its dead members and its spills.

It decides whenever a member's load changes, and keeps one deadline for the next moment at which
time alone could change its mind. A state is stored before any variable or pool hears of it.
"""

import math

from actors.model.event import Event
from actors.model.job import Job
from actors.model.pool import Pool
from actors.model.route import Route, RouteState, RouteStatus
from actors.route import messages as m
from actors.route.account import booked
from actors.route.backlog import Backlog
from actors.route.events import changes
from actors.route.load import Tally
from actors.route.rule import Loads, decide, is_flight, turning_points
from actors.runtime import message, now
from actors.runtime.clock import EARLY
from actors.world import Member, Reconfigured, Restarted, World

JUST_AFTER = 0.001
# Jobs pile up on a sound member too while GitHub or the controller is down.
TIME_TO_CATCH_UP = 60.0


@message
class _Stored:
    state: RouteState


@message
class _Due:
    pass


class RouteActor(Member):
    def __init__(self, world: World, route_id: str) -> None:
        super().__init__(world)
        self._id = route_id
        self._route = world.snapshot.routes[route_id]
        self._tally = Tally(self._route, ())
        self._ledgered = False  # Whether the tally has every job of the present members.
        self._reconciled_at: float | None = None
        self._unknown_since: float | None = None
        self._patient_until = 0.0
        self._backlog: Backlog | None = None
        self._rescued: tuple[str, str] | None = None  # The ends of the spill that it is for.
        self._asked: tuple[str, m.Rescue] | None = None

    async def load(self) -> None:
        found = await self.world.store.documents(RouteState, self._id)
        self._state = self._saved = self._stored = next(iter(found), RouteState(id=self._id))
        self._was_blind = bool(found)

    def start(self) -> None:
        for pool_id in self.world.snapshot.pools if self.incarnation > 1 else ():
            self.world.tell(pool_id, m.Rescue(self._id, (), {}))
        self._configure()

    def receive(self, message: object) -> None:
        match message:
            case m.JobMoved(job):
                self._follow(job)
            case m.Ledgered(jobs):
                self._tally = Tally(self._route, self.world.snapshot.pools.values())
                self._ledgered, self._rescued = True, None
                for job in jobs:
                    self._tally.update(job)
            case m.Reconciled(at):
                self._reconciled_at = at
            case m.Mirrored():
                self._state = self._state.model_copy(update={"dropped": ""})
            case _Stored(state):
                self._stored = state
                self._steer()
            case Reconfigured(change) if change.touches(Route, Pool):
                self._configure()
            case Reconfigured():
                self._rescued = None
            case Restarted(name) if name == self._route.installation:
                self._configure()
            case Restarted(pool_id) if self._asked and self._asked[0] == pool_id:
                self.world.tell(*self._asked)

    def settle(self) -> None:
        route, old, moment = self._route, self._state, now() + 2 * EARLY
        loads = self._tally.loads(moment)
        known = self._is_known(loads, moment)
        self._unknown_since = None if known else self._unknown_since or now()
        decided = decide(route, old, loads if known else None, moment)
        rescuing = self._rescue(moment)
        state = self._state = self._priced(decided)
        status = RouteStatus(state, loads, self._unknown_since, rescuing, self._tally.runs)
        self.world.board.routes[self._id] = status
        if state is not self._saved:
            told = changes(route, old, status, moment) if decided is not old else ()
            events = [
                Event(now(), kind, route.name, {"route": route.name} | it) for kind, it in told
            ]
            self._saved = state
            self.commit([state, *events], then=_Stored(state))
        self._plan(loads, moment)

    @property
    def _known_until(self) -> float:
        at = -math.inf if self._reconciled_at is None else self._reconciled_at
        return at + self._route.unknown_after + JUST_AFTER

    def _is_known(self, loads: Loads, moment: float) -> bool:
        """A first look after a gap that would give up on a member is taken again a little later."""
        if not self._ledgered:
            return False
        if moment >= self._known_until:
            self._was_blind = True
            return False
        if self._was_blind and is_flight(
            self._state, decide(self._route, self._state, loads, moment)
        ):
            self._patient_until = moment + TIME_TO_CATCH_UP
        self._was_blind = False
        return moment >= self._patient_until

    def _configure(self) -> None:
        """The tally is built afresh, since the members or their pools may have changed."""
        old, self._route = self._route, self.world.snapshot.routes[self._id]
        if self._route.members != old.members:
            self._tally, self._ledgered = Tally(self._route, ()), False
        self._rescued = None
        self.world.tell(self._route.installation, Restarted(self._id))
        self._steer()

    def _steer(self) -> None:
        if self._stored.current in self._route.members:
            self.world.tell(self._route.installation, m.Steer(self._stored))

    def _follow(self, job: Job) -> None:
        run = self._tally.update(job)
        if run and job.completed_at is not None:
            self._state = booked(self._state, run, job.completed_at)
        if self._backlog:
            self._backlog.update(job, self._tally.queued.get(job.id, (None,))[0])

    def _plan(self, loads: Loads, moment: float) -> None:
        times = (
            self._known_until,
            self._patient_until,
            self._tally.next_waited(moment),
            *turning_points(self._route, self._state, loads),
        )
        if (due := min((it for it in times if it > moment), default=math.inf)) < math.inf:
            self.at(due, _Due())
        else:
            self.cancel(_Due())

    def _rescue(self, moment: float) -> int:
        """Tells the target's pool what the stored spill wants of it, and returns how much."""
        route, world, spill = self._route, self.world, self._stored.spill
        ends = (spill.origin, spill.target) if spill and route.rescue else ("", "")
        if ends != self._rescued:
            self._rescued, self._backlog = ends, None
            for target in world.snapshot.pools_for(route, ends[1])[:1]:
                self._backlog = Backlog(route, ends[0], target, world.snapshot)
                for member, job in self._tally.queued.values():
                    self._backlog.update(job, member)
        asked, backlog = None, self._backlog
        if backlog and (demand := backlog.demand(moment - route.waited_after, world.board)):
            asked = backlog.pool_id, m.Rescue(self._id, backlog.labels, demand)
        if asked != self._asked:
            if self._asked and not (asked and asked[0] == self._asked[0]):
                world.tell(self._asked[0], m.Rescue(self._id, (), {}))
            if asked:
                world.tell(*asked)
            self._asked = asked
        return sum(asked[1].demand.values()) if asked else 0

    def _priced(self, state: RouteState) -> RouteState:
        """A pool that leaves its size to its hosts has one only once it has run a job."""
        if (spill := state.spill) and spill.extra_cpus is None:
            origin, target = self._cpus(spill.origin), self._cpus(spill.target)
            if origin and target:
                priced = spill.model_copy(update={"extra_cpus": round(target - origin, 2)})
                return state.model_copy(update={"spill": priced})
        return state

    def _cpus(self, member: str) -> float | None:
        pools = self.world.snapshot.pools_for(self._route, member)
        fixed = pools[0].resources.cpus if pools else 0
        return self._route.member_cpus.get(member) or fixed or self._tally.cpus.get(member)
