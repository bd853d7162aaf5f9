"""A host actor owns its host's health and its end of the link.

It states which runners should exist and which should go, the agent reports which do, and whenever
a report shows that the agent is behind, the orders are sent again.
"""

from functools import partial

from actors.config import hosts
from actors.config.messages import Edit
from actors.host.images import Images
from actors.host.manifest import Entry, Manifest
from actors.host.messages import Expect, FetchLog, PrewarmNow, Reported, Start
from actors.host.strays import StrayDue, Strays
from actors.host.usage import believable, moved
from actors.installation.messages import Deregistered
from actors.model.frames import PROTOCOL, ImageState, Orders, Report, Stamp, Usage
from actors.model.host import Host
from actors.model.pool import Pool
from actors.model.snapshot import Change
from actors.model.views import Cause, Health, HostStatus
from actors.placement.messages import HostView
from actors.pool.messages import HostLost, Outdated, Vanished
from actors.runtime import Reply, message, now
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

    async def load(self) -> None:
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
            case FetchLog(runner_id, reply):
                self._readers.setdefault(runner_id, []).append(reply)
                self._reorder()
            case Restarted():
                self._view = None

    def settle(self) -> None:
        if self._unsent:
            self._unsent = False
            self.world.link.send(self._id, self._orders())
        view = self._placement_view()
        if view != self._view:
            self._view = view
            self.world.tell("placement", view)
        self.world.board.hosts[self._id] = HostStatus(
            silent_since=self._silent_since,
            health=self._health,
            seen_at=self._seen_at,
            usage=self._usage,
            strays=len(self._manifest.strays),
            images=self._image_states,
        )

    def _reorder(self) -> None:
        self._count += 1
        self._unsent = True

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
        )

    def _hear(self, report: Report) -> None:
        if report.session == self._session and report.number <= self._heard:
            return
        self._seen_at = self._silent_since = now()
        self.at(self._seen_at + UNHEALTHY_AFTER, SILENCE)
        if report.protocol != PROTOCOL:
            self._health, self._usage = "incompatible", None
            return
        self._health, self._heard = "healthy", report.number
        if report.session != self._session:
            self._session = report.session
            self._reorder()
            self._manifest.new_session(self._stamp)
        if report.machine:
            self._unsent = True  # So that the agent learns it was heard.
            if report.machine != self._host.machine:
                measured = partial(hosts.measured, host_id=self._id, machine=report.machine)
                self.world.tell("config", Edit(measured))
        for pool_id, news in self._manifest.compare(report):
            self.world.tell(pool_id, news)
        self._strays.review(self._manifest.strays)
        self._usage = believable(report.usage, self._host.machine)
        if report.images != self._image_states:
            self._image_states = report.images
            self._retire_outdated(report)
        if self._readers:
            self._hand_over_logs(report)
        self._unsent = self._unsent or report.seen != self._stamp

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
        self._usage = None
        if self._health != "unhealthy":
            self._health = "unhealthy"
            self.at(self._silent_since + GONE_AFTER, SILENCE)
            return
        self._health, self._manifest, self._readers = "gone", Manifest(), {}
        self._reorder()
        for pool_id in self.world.snapshot.pools:
            self.world.tell(pool_id, self._lost())

    def _lost(self) -> HostLost:
        return HostLost(self._id, f"its host, {self._host.name}, was silent for five minutes")

    def _reconfigure(self, change: Change) -> None:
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
        if self._health != "healthy":
            closed = "incompatible" if self._health == "incompatible" else "unhealthy"
        if moved(self._placed_by, self._usage):
            self._placed_by = self._usage
        usage, online = self._placed_by or Usage(), frozenset[str]()
        if usage.memory_available_mb is not None or usage.cpu_percent is not None:
            entries = self._manifest.entries.items()
            online = frozenset(id for id, it in entries if it.told and it.told.came_online)
        return HostView(
            self._id,
            closed,
            memory_available_mb=usage.memory_available_mb,
            disk_free_mb=usage.disk_free_mb,
            online=online,
            strays=tuple(it.workload.allocation for it in self._manifest.strays.values()),
        )


def _round() -> int:
    return int(now() * 1000)
