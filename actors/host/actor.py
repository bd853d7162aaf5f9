"""A host actor owns its host's health, its pressure and its end of the link.

It states which runners should exist and which should go, the agent reports which do, and whenever
a report shows that the agent is behind, the orders are sent again.
"""

from functools import partial

from actors.config import hosts, updates
from actors.config.messages import Edit
from actors.host.condition import ConditionWatch
from actors.host.findings import note_docker_client, note_job, note_pairs
from actors.host.images import Images
from actors.host.manifest import Entry, Manifest
from actors.host.messages import CheckNow, Expect, FetchLog, PrewarmNow, Reported, Start
from actors.host.pressure import Pressure, SampleDue, Stale
from actors.host.strays import StrayDue, Strays
from actors.host.terms import Drafter, is_covered
from actors.installation.messages import Deregistered
from actors.model.frames import (
    NO_ERRANDS,
    NO_STAMP,
    NO_TERMS,
    PROTOCOL,
    ImageState,
    Observed,
    Orders,
    Report,
    Stamp,
    Usage,
)
from actors.model.host import Host
from actors.model.pool import Pool
from actors.model.snapshot import Change
from actors.model.views import Cause, Findings, Health, HostStatus
from actors.placement.messages import HostView
from actors.pool.messages import HostLost, Outdated, Sighted, Vanished
from actors.runtime import Reply, message, now
from actors.sizing.shape import Size
from actors.sizing.usage import believable, moved
from actors.world import Member, Reconfigured, Restarted, World

UNHEALTHY_AFTER = 90.0
GONE_AFTER = 300.0


@message
class _Silence:
    pass


@message
class _Refresh:
    pass


SILENCE = _Silence()


class HostActor(Member):
    def __init__(self, world: World, host_id: str) -> None:
        super().__init__(world)
        self._id = host_id
        self._health: Health = "unknown"
        self._silent_since = now()
        self._seen_at: float | None = None
        self._session, self._heard, self._count = "", 0, 1
        self._unsent = True
        self._manifest = Manifest()
        self._strays = Strays(self, host_id, self._reorder)
        self._images = Images()
        self._image_states: tuple[ImageState, ...] = ()
        self._usage: Usage | None = None
        self._placed_by: Usage | None = None  # The sample that placement last heard.
        self._view: HostView | None = None
        self._readers: dict[str, list[Reply[str]]] = {}
        self._runners: tuple[Observed, ...] = ()
        self._compared: Stamp = NO_STAMP  # The orders that those were last held against.
        self._pressure = Pressure(self, self._host, self._review)
        self._findings = Findings()
        self._watch, self._errands = ConditionWatch(), NO_ERRANDS
        self._terms, self._queued, self._throttle_reason = NO_TERMS, Size(), ""
        self._reviewed = False  # Whether the terms and placement's view are up to date.

    async def load(self) -> None:
        await self._pressure.load()
        for runner in await self.world.store.open_runners(host_id=self._id):
            if runner.placed:
                self._manifest.entries[runner.id] = Entry(runner.pool_id)

    def start(self) -> None:
        self._reconfigure(Change())
        self.at(now() + UNHEALTHY_AFTER, SILENCE)
        if self.incarnation > 1:
            for pool_id in self.world.snapshot.pools:
                self.world.tell(pool_id, Restarted(self._id))

    @property
    def _host(self) -> Host:
        return self.world.snapshot.hosts[self._id]

    @property
    def _stamp(self) -> Stamp:
        return self.world.epoch, self.incarnation, self._count

    def receive(self, message: object) -> None:
        match message:
            case Reported(report):
                self._hear(report)
            case Start(launch) if self._health == "gone":
                self.world.tell(launch.workload.pool_id, Vanished(launch.workload.id))
            case Start(launch):
                self._manifest.entries[launch.workload.id] = Entry(
                    launch.workload.pool_id, launch=launch
                )
                self._reorder()
            case Expect(_, pool_id) if self._health == "gone":
                self.world.tell(pool_id, self._lost())
            case Expect(runner_id, pool_id, wish):
                self._reorder()
                self._manifest.expect(runner_id, pool_id, wish, self._stamp)
            case _Silence():
                self._miss()
            case SampleDue():
                self._reorder()  # Any orders make an agent report.
            case Stale():
                self._pressure.lift()
            case Deregistered() | StrayDue():
                self._strays.receive(message)
            case Reconfigured(change):
                self._reconfigure(change)
            case PrewarmNow(pool_id, round):
                self._images.want(self._host, self.world.snapshot, [pool_id], round, urgent=True)
                self._reorder()
            case _Refresh():
                self._images.refresh(_round())
                self._reorder()
                self._plan_refresh()
            case CheckNow():
                self._watch.ask_for_checks(now())
                self._review_errands()
            case FetchLog(runner_id, reply):
                self._readers.setdefault(runner_id, []).append(reply)
                self._reorder()
            case Restarted():
                self._view = None
                self._review()

    def settle(self) -> None:
        pressure = self._pressure
        if not self._reviewed:
            self._draw_up_terms()
            self._reviewed = True
            if (view := self._placement_view()) != self._view:
                self._view = view
                self.world.tell("placement", view)
            self._findings.disk_waits_since = pressure.holds.disk_waits_since
        if self._unsent:
            self._unsent = False
            self.world.link.send(self._id, self._orders())
        self.world.board.hosts[self._id] = HostStatus(
            self._silent_since,
            self._health,
            self._seen_at,
            self._usage,
            pressure.holds.hold,
            pressure.ladder.rung,
            self._throttle_reason,
            len(self._manifest.strays),
            self._image_states,
            self._runners,
            self._findings,
            self._watch.condition,
        )

    def _review(self) -> None:
        self._reviewed = False

    def _reorder(self) -> None:
        self._count += 1
        self._unsent, self._reviewed = True, False

    def _review_errands(self) -> None:
        if (errands := self._watch.errands(self._host)) != self._errands:
            self._errands = errands
            self._reorder()

    def _draw_up_terms(self) -> None:
        ladder, held = self._pressure.ladder, self._pressure.holds.hold
        factor, self._throttle_reason = self._drafter.throttle(ladder, self._runners)
        pool_ids = (entry.pool_id for entry in self._manifest.entries.values())
        terms = self._drafter.terms(pool_ids, factor, bool(held or ladder.rung), self._queued)
        # A pool's last runner going is not worth orders of its own.
        if terms != self._terms and (self._unsent or not is_covered(terms, self._terms)):
            self._terms = terms
            self._reorder()

    def _orders(self) -> Orders:
        if not self._session:
            return Orders(self._stamp, "")  # Meant for no agent, which makes any agent report.
        return Orders(
            self._stamp,
            self._session,
            self._heard,
            self._manifest.launches(),
            self._manifest.wished("stop") + self._strays.disowned,
            self._manifest.wished("kill"),
            tuple(self._images.orders.values()),
            tuple(self._readers),
            self._terms,
            self._errands,
        )

    def _hear(self, report: Report) -> None:
        compatible = report.protocol == PROTOCOL
        if compatible and report.session == self._session and report.number <= self._heard:
            return
        if compatible and not self._watch.admit(report, now()):
            return
        self._seen_at = self._silent_since = now()
        self.at(self._seen_at + UNHEALTHY_AFTER, SILENCE)
        health: Health = "healthy" if compatible else "incompatible"
        if health != self._health:
            self._health, self._reviewed = health, False
        if not compatible:
            self._sample(None)
            return
        self._heard = report.number
        if report.session != self._session:
            self._session = report.session
            self._reorder()
            self._manifest.new_session(self._stamp)
        if report.machine and report.machine != self._host.machine:
            measured = partial(hosts.measured, host_id=self._id, machine=report.machine)
            self.world.tell("config", Edit(measured))
        if report.updater != self._host.updater:
            self.world.tell(
                "config", Edit(partial(updates.heard, host_id=self._id, updater=report.updater))
            )
        stamp = self._stamp
        if report.runners != self._runners or not report.seen == stamp == self._compared:
            self._compare(report)
        self._strays.review(self._manifest.strays)
        self._sample(believable(report.usage, self._host.machine))
        if report.images != self._image_states:
            self._image_states = report.images
            self._retire_outdated(report)
        if self._readers:
            self._hand_over_logs(report)
        if report.asking:
            note_pairs(self._findings, report.runners, now())
            self._queued, self._reviewed = self._drafter.queued(self.world.board), False
        # An agent that is ahead obeys a later controller, and would ignore this one for ever.
        if report.seen < stamp or (report.seen == stamp and (report.machine or report.asking)):
            self._unsent = True

    def _compare(self, report: Report) -> None:
        self._runners, self._compared, self._reviewed = report.runners, report.seen, False
        for pool_id, news in self._manifest.compare(report):
            self.world.tell(pool_id, news)
            if not isinstance(news, Sighted):
                continue
            observed, snapshot = news.observed, self.world.snapshot
            if observed.exit and observed.took_job:
                note_job(self._findings, pool_id, now())
            if observed.has_docker_client is not None and (pool := snapshot.pools.get(pool_id)):
                note_docker_client(self._findings, observed, pool.runner_image(snapshot.settings))

    def _sample(self, usage: Usage | None) -> None:
        self._usage = usage
        self._pressure.sample(usage, self._runners)
        if usage is not self._placed_by and moved(self._placed_by, usage):
            self._placed_by, self._reviewed = usage, False

    def _retire_outdated(self, report: Report) -> None:
        current = {it.image: it.image_id for it in report.images if it.state == "ready"}
        snapshot = self.world.snapshot
        for observed in report.runners:
            pool = snapshot.pools.get(observed.workload.pool_id)
            image_id = pool and current.get(pool.runner_image(snapshot.settings))
            if pool and image_id and observed.image_id not in ("", image_id):
                self.world.tell(pool.id, Outdated(observed.workload.id))

    def _hand_over_logs(self, report: Report) -> None:
        logs = {it.workload.id: it.log for it in report.runners}
        for runner_id in list(self._readers):
            if (log := logs.get(runner_id, "")) is not None:
                for reply in self._readers.pop(runner_id):
                    reply.give(log)
                self._reorder()

    def _miss(self) -> None:
        self._sample(None)
        self._review()
        if self._health != "unhealthy":
            self._health = "unhealthy"
            self.at(self._silent_since + GONE_AFTER, SILENCE)
            return
        self._health, self._manifest, self._readers = "gone", Manifest(), {}
        self._runners = ()
        self._reorder()
        for pool_id in self.world.snapshot.pools:
            self.world.tell(pool_id, self._lost())

    def _lost(self) -> HostLost:
        return HostLost(self._id, f"its host, {self._host.name}, was silent for five minutes")

    def _reconfigure(self, change: Change) -> None:
        self._drafter = Drafter(self._host, self.world.snapshot)
        self._pressure.configure(self._host)
        self._review_errands()
        self._review()
        edited = [it.id for it in change.put if isinstance(it, Pool) and not it.size_class]
        if self._images.want(self._host, self.world.snapshot, edited, _round()):
            self._reorder()
        self._plan_refresh()

    def _plan_refresh(self) -> None:
        if interval := self.world.snapshot.settings.images.refresh_interval:
            self.at(min(now() + interval, self.deadlines.get(_Refresh(), float("inf"))), _Refresh())
        else:
            self.cancel(_Refresh())

    def _placement_view(self) -> HostView:
        """It changes only when a placement could, so most heartbeats wake nobody."""
        closed: Cause | None = None
        holds = self._pressure.holds
        if self._health != "healthy":
            closed = "incompatible" if self._health == "incompatible" else "unhealthy"
        elif hold := holds.hold:
            closed = "held_cpu" if hold == "cpu" else "held_memory"
        usage, online = self._placed_by or Usage(), frozenset[str]()
        if usage.memory_available_mb is not None or holds.hot:
            entries = self._manifest.entries.items()
            online = frozenset(id for id, it in entries if it.told and it.told.came_online)
        return HostView(
            self._id,
            closed,
            self._pressure.ladder.rung,
            holds.hot,
            memory_available_mb=usage.memory_available_mb,
            disk_free_mb=usage.disk_free_mb,
            online=online,
            strays=tuple(it.workload.allocation for it in self._manifest.strays.values()),
            lent_memory_mb=sum(it.lent_memory_mb for it in self._runners),
        )


def _round() -> int:
    return int(now() * 1000)
