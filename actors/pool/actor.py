"""A pool actor owns its queue and is the only writer of its runners' states.

Messages change what it knows. Once they stop coming, it makes one plan, says what changed to
those concerned, and commits the rows that changed.
"""

from functools import partial
from typing import get_args

from actors.config import pools
from actors.config.messages import Edit
from actors.installation.messages import Deregister, Deregistered
from actors.model.errors import NotFound
from actors.model.pool import Timing
from actors.model.runner import LIVE, Runner
from actors.model.schedule import scheduled
from actors.model.views import PoolStatus
from actors.placement.messages import Grant, Holdings, Idle, Release
from actors.pool import messages as m
from actors.pool.asking import Asking
from actors.pool.assignments import Assignments
from actors.pool.backoff import Starts
from actors.pool.crew import Crew, RunnerDue
from actors.pool.history import History
from actors.pool.orders import after, obey
from actors.pool.queue import Queue
from actors.pool.recipe import Recipe
from actors.pool.rescue import Rescues
from actors.pool.roster import FREE, Roster, Track
from actors.pool.scaling import Plan
from actors.pool.shedding import shed
from actors.route.messages import OriginChanged, Rescue
from actors.runtime import Reply, message, now, reached
from actors.runtime.clock import EARLY
from actors.scheduler.messages import Demand
from actors.sizing.folders import folders_for
from actors.world import Member, Reconfigured, Restarted, World

HISTORY_LOADED = 10_000


@message
class _Stored:
    runner_ids: tuple[str, ...]


@message
class _Answer:
    reply: Reply[Runner]
    runner: Runner


@message
class _ShiftDue:
    """A window of the warm schedule opens or closes."""


@message
class _Replan:
    because: str


class PoolActor(Member):
    def __init__(self, world: World, pool_id: str) -> None:
        super().__init__(world)
        self._id = pool_id
        self._history = History()
        self._queue = Queue(pool_id, self._history)
        self._assignments = Assignments()
        self._roster = Roster()
        self._rescues = Rescues(self._roster)
        self._coming = 0
        self._starts = Starts()
        self._crew = Crew(self, self._roster, self._starts.failed, self._starts.came_online)
        self._asking = Asking(pool_id, self._roster, world.random)
        self._created: list[str] = []
        self._demand: Demand | None = None
        self._idle: Idle | None = None
        self._parting: object = None

    async def load(self) -> None:
        self._stored = await self.world.store.open_runners(pool_id=self._id)
        if self.world.snapshot.settings.scheduler.history_sizing == "on":
            self._queue.learn(await self._read_history())
        else:  # No runner depends on it, and a busy fleet's takes seconds to read.
            self.spawn(self._read_history)

    async def _read_history(self) -> History:
        history = History()
        for job in await self.world.store.completed_jobs(HISTORY_LOADED, pool_id=self._id):
            history.record(job)
        return history

    def start(self) -> None:
        self._configure()
        for runner in self._stored:
            self._crew.adopt(runner)
        self._stored = []
        self._configure()
        self._send_holdings()
        for name in (self._pool.installation, *self.world.snapshot.routes):
            self.world.tell(name, Restarted(self._id))

    def receive(self, message: object) -> None:
        crew, tracks = self._crew, self._roster.tracks
        match message:
            case m.JobChanged(job):
                self._queue.update(job)
                if job.runner_name and (track := self._roster.by_name.get(job.runner_name)):
                    crew.paired(track, job)
            case m.Sighted(observed) if track := tracks.get(observed.workload.id):
                crew.sighted(track, observed)
            case m.Granted(grants):
                self._accept(grants)
            case _Stored(runner_ids):
                for track in filter(None, map(tracks.get, runner_ids)):
                    crew.stored(track)
            case m.Registered(runner) if track := tracks.get(runner.id):
                crew.registered(track, message)
            case m.Registered(runner, made):
                request = Deregister(runner.id, runner.name, made.id, self._id)
                self.world.tell(runner.installation_id, request)
            case m.NotRegistered(runner_id) if track := tracks.get(runner_id):
                crew.not_registered(track, message)
            case Deregistered(runner_id, removal) if track := tracks.get(runner_id):
                crew.deregistered(track, removal)
            case RunnerDue(runner_id) if track := tracks.get(runner_id):
                crew.due(track)
            case m.Vanished(runner_id) if track := tracks.get(runner_id):
                crew.end(track, None, online=False)
            case m.Assigned(moves=moves):
                self._assignments.update(message)
                for name, done in moves:
                    if track := self._roster.by_name.get(name):
                        crew.served(track, done, track.runner.job_id)
            case m.Outdated(runner_id, reason) if track := tracks.get(runner_id):
                self._drain_free([track], reason)
            case m.Regrouped(group_id):
                strayed = [it for it in self._roster if it.runner.group_id not in (None, group_id)]
                self._drain_free(strayed, "it is in the wrong runner group")
            case m.Retire(runner_ids, for_pool_id):
                waiting = self.world.snapshot.pools.get(for_pool_id)
                reason = f"a job of {waiting.name if waiting else 'another pool'} needs its room"
                self._drain_free([tracks[it] for it in runner_ids if it in tracks], reason)
                self._idle = None
            case m.OpenJobs(jobs):
                self._queue = Queue(self._id, self._history)
                reusable = [it for it in self._roster if it.reusable]
                for track in reusable:
                    track.open_jobs = frozenset()
                for job in jobs:
                    self.receive(m.JobChanged(job))
                for track in reusable:
                    crew.rest(track)
            case History():
                self._queue.learn(message)
            case Rescue():
                self._rescues.hear(message)
            case m.HostLost(host_id, reason):
                for track in self._on(host_id):
                    crew.lose(track, reason)
            case m.DrainHost(host_id, patience):
                for track in self._on(host_id):
                    if track.runner.state in FREE or track.reusable or patience is not None:
                        crew.drain(track, "its host was drained", after(patience))
            case m.DrainRunner() | m.RemoveRunner():
                self._obey(message)
            case _Answer(reply, runner):
                reply.give(runner)
            case Reconfigured() | _ShiftDue():
                self._configure()
            case Restarted(name):
                self._restate(name)

    def settle(self) -> None:
        pool, roster, queue = self._pool, self._roster, self._queue
        delay = self._crew.timings["scale_up_delay"]
        if (next_at := queue.ripen(now() + 2 * EARLY - delay)) is not None:
            self.at(next_at + delay, _Replan("a job is old enough"))
        demand, twice, deferred = queue.demand(pool.repository_scale_up_limit)
        if pool.scale_set:
            demand = self._assignments.demand(len(roster.working))
        planned = self._rescues.plan(pool, demand, twice)
        self._shed(planned)
        self._count_coming()
        if roster.released:
            self.world.tell("placement", Release(tuple(roster.released)))
            roster.released = []
        self._ask_for(planned)
        self._save()
        counts = {state: len(roster.by_state[state]) for state in (*LIVE, "failed")}
        live = sum(counts.values()) - counts["failed"]
        self.world.board.pools[self._id] = PoolStatus(
            runners=counts,
            queued=len(self._line),
            oldest_queued_at=self._line.oldest_queued_at,
            live=live,
            desired=planned.desired,
            failures=self._starts.backoff.status,
            at_maximum=planned.at_maximum,
            deferred=deferred,
            needs=queue.needs,
            coming=self._coming,
            last_ending=roster.last_ending,
        )
        if pool.deleting and not live:
            self._part()

    @property
    def _line(self) -> Queue | Assignments:
        """The pool's one source of demand."""
        return self._assignments if self._pool.scale_set else self._queue

    def _count_coming(self) -> None:
        """A route that rescues this pool's jobs leaves out those that a runner is coming for."""
        before, self._coming = self._coming, self._roster.coming
        for route_id, status in self.world.board.routes.items() if self._coming != before else ():
            if status.state.spill:
                self.world.tell(route_id, OriginChanged())

    def _configure(self) -> None:
        snapshot, crew = self.world.snapshot, self._crew
        pool = self._pool = snapshot.pools[self._id]
        if pool.warm_schedule:
            warm, until = scheduled(pool.warm_schedule, pool.time_zone, now() + 2 * EARLY)
            self._pool = pool.model_copy(update={"min_runners": max(warm, pool.min_runners)})
            self.at(until, _ShiftDue())
        crew.recipe = Recipe(pool, snapshot.installations[pool.installation], snapshot.settings)
        crew.timings = {name: pool.timing(name, snapshot.settings) for name in get_args(Timing)}
        self._starts.follow(crew.recipe.digest)
        self._demand = None
        for track in self._roster:
            if pool.deleting == "force":
                crew.kill(track, "its pool was deleted")
            elif not pool.active:
                self._drain_free(
                    [track], f"its pool was {'deleted' if pool.deleting else 'disabled'}"
                )
            elif track.runner.recipe != crew.recipe.digest:
                self._drain_free([track], "its pool was changed")
            if track.runner.open:
                crew.due(track)

    def _restate(self, name: str) -> None:
        self._demand = self._idle = None
        if name == "placement":
            self._send_holdings()
        for track in self._roster:
            if name == track.runner.host_id:
                self._crew.restate(track)
            elif name == track.runner.installation_id:
                self._crew.ask_again(track)

    def _send_holdings(self) -> None:
        placed = (track.runner for track in self._roster if track.runner.placed)
        grants = tuple(Grant(it.id, it.host_id, it.allocation) for it in placed)
        placement = self.world.addresses["placement"]
        # A placement actor that has not begun yet is about to be the first.
        placement.tell(Holdings(self._id, grants, placement.incarnation or 1))

    def _accept(self, grants: tuple[Grant, ...]) -> None:
        pool, recipe, hosts = self._pool, self._crew.recipe, self.world.snapshot.hosts
        wanted = self._asking.take([grant.runner_id for grant in grants])
        for grant in grants:
            id, host = grant.runner_id, hosts.get(grant.host_id)
            if id in wanted and host and pool.active:
                self._created.append(id)
                rescues = self._rescues.labels_on(host.machine.platform)
                self._crew.create(
                    Runner(
                        id=id,
                        name=recipe.name(id),
                        pool_id=pool.id,
                        host_id=host.id,
                        installation_id=pool.installation,
                        platform=host.machine.platform,
                        image=recipe.image,
                        allocation=grant.allocation,
                        folders=folders_for(pool, host, grant.allocation),
                        created_at=now(),
                        changed_at=now(),
                        recipe=recipe.digest,
                        kind=recipe.kind(rescues),
                        rescues=rescues,
                    )
                )
            elif not ((track := self._roster.tracks.get(id)) and track.runner.placed):
                self._roster.released.append(id)

    def _ask_for(self, planned: Plan) -> None:
        rules, backoff = self.world.snapshot.settings.scheduler, self._starts.backoff
        if backoff.failures and planned.create and not reached(backoff.retry_at):
            self.at(backoff.retry_at, _Replan("the backoff is over"))
        needs = self._queue.needs if rules.history_sizing == "on" else ()
        oldest = self._line.oldest_queued_at
        demand = self._asking.demand(planned, backoff, rules.max_creates_per_tick, oldest, needs)
        if demand != self._demand:
            self._demand = demand
            self.world.tell("scheduler", demand)

    def _shed(self, planned: Plan) -> None:
        idle, due = shed(self._pool, planned, self._roster, self._crew, self._rescues)
        if due is not None:
            self.at(due, _Replan("a runner has been idle long enough"))
        if idle != self._idle:
            self._idle = idle
            self.world.tell("placement", idle)

    def _save(self) -> None:
        roster, crew = self._roster, self._crew
        if roster.unsaved or crew.events:
            then = _Stored(tuple(self._created)) if self._created else None
            self.commit([*roster.unsaved.values(), *crew.events], then=then)
            roster.unsaved, crew.events, self._created = {}, [], []

    def _part(self) -> None:
        """A deleted pool gives up its name when no runner lives, and goes when nothing is left."""
        for track in list(self._roster.by_state["failed"].values()):
            self._crew.clear(track)
        self._save()
        step = pools.hide if self._roster.tracks else pools.forget
        if step != self._parting:
            self._parting = step
            self.world.tell("config", Edit(partial(step, pool_id=self._id)))

    def _obey(self, order: m.DrainRunner | m.RemoveRunner) -> None:
        if not (track := self._roster.tracks.get(order.runner_id)):
            order.reply.refuse(NotFound("that runner has gone already"))
        elif refusal := obey(order, track, self._crew):
            order.reply.refuse(refusal)
        else:
            self._save()
            self.commit((), then=_Answer(order.reply, track.runner))

    def _drain_free(self, tracks: list[Track], reason: str) -> None:
        for track in tracks:
            # A reusable runner would take job after job, so it too is told, and finishes this one.
            if track.runner.state in FREE or (track.reusable and track.runner.state == "busy"):
                self._crew.drain(track, reason)

    def _on(self, host_id: str) -> list[Track]:
        return [it for it in self._roster if it.runner.host_id == host_id and it.runner.placed]
