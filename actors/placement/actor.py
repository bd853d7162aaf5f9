"""The placement actor is the only writer of the reservation ledger.

It grants a runner id once and releases it once. Reservations are never stored: after a restart it
grants nothing until every pool has said what its rows imply.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from actors.model.host import Host
from actors.model.platform import Platform
from actors.model.pool import Pool
from actors.model.settings import Setting
from actors.model.snapshot import Change
from actors.placement.ledger import Ledger, Seat
from actors.placement.making_room import STARVED_AFTER, to_retire, worth_keeping
from actors.placement.menu import Dish, Menu
from actors.placement.menus import Menus
from actors.placement.messages import Grant, Holdings, HostView, Idle, Pass, Release
from actors.pool.messages import Granted, Retire
from actors.runtime import message, now
from actors.scheduler.messages import Demand, Passed, RoomFor
from actors.sizing.offer import covers
from actors.sizing.shape import shape_of
from actors.world import Member, Reconfigured, Restarted, World

RECOUNT_AFTER = 1.0  # A refusal's counts cost a look at every open host, so changes share one.


@message
class _Recount:
    pass


@dataclass(slots=True)
class _Waiter:
    """A pool that was refused."""

    demand: Demand
    platforms: list[Platform]
    jobs: int
    since: float  # Its last grant, or its first refusal.
    kept: Seat | None = None


class PlacementActor(Member):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._ledger = Ledger()
        self._selected: set[str] | None = None
        self._unheard = set(world.snapshot.pools)
        self._pass: Pass | None = None
        self._waiters: dict[str, _Waiter] = {}
        self._woken: dict[str, None] = {}  # Waiters with room that no pass has included since.
        self._starved: list[_Waiter] = []
        self._idle: dict[str, Idle] = {}
        self._may_retire = False

    def start(self) -> None:
        self.world.board.refusals.clear()
        self._reconfigure(None)
        snapshot = self.world.snapshot
        for name in (*snapshot.pools, *snapshot.hosts, "scheduler") if self.incarnation > 1 else ():
            self.world.tell(name, Restarted("placement"))

    def receive(self, message: object) -> None:
        match message:
            case Pass():
                self._pass = message
            case Release(runner_ids):
                for runner_id in runner_ids:
                    self._ledger.release(runner_id)
            case HostView(host_id) if host_id in self.world.snapshot.hosts:
                self._ledger.set_view(message)
            case Idle(pool_id):
                self._idle[pool_id] = message
                self._may_retire = True
            case Holdings():
                self._adopt(message)
            case Reconfigured(change):
                self._reconfigure(change)
            case _Recount():
                for waiter in self._waiters.values():
                    self._explain(waiter)
                return
        if self._waiters and _Recount() not in self.deadlines:
            self.at(now() + RECOUNT_AFTER, _Recount())

    def settle(self) -> None:
        if self._unheard:
            return
        for waiter in self._waiters.values():
            if waiter.kept and not self._worth_keeping(waiter.kept, waiter):
                self._stop_keeping(waiter)
        woken = self._wake()
        if self._pass:
            running, self._pass = self._pass, None
            self.world.tell("scheduler", self._run(running))
            woken = self._wake()
        if woken:
            self.world.tell("scheduler", RoomFor(woken))
        if self._may_retire and self._waiters:
            self._retire_spares()

    def _reconfigure(self, change: Change | None) -> None:
        snapshot, ledger = self.world.snapshot, self._ledger
        hosts = [it for it in change.put if isinstance(it, Host)] if change else []
        if not change or change.touches(Pool, Setting):
            self._menus = Menus(ledger, snapshot)
            selected = {key for pool in snapshot.pools.values() for key in pool.host_selector}
            packing = snapshot.settings.scheduler.host_order == "best_fit"
            if (selected, packing) != (self._selected, ledger.packing):
                self._selected, ledger.packing = selected, packing
                hosts = list(snapshot.hosts.values())
            self._woken |= dict.fromkeys(self._waiters)
        for host in hosts:
            if host.id in snapshot.hosts:
                ledger.set_host(host, shape_of(host, self._selected))
                self.world.board.committed[host.id] = ledger.seat(host.id).committed
        for gone in change.delete if change else ():
            if isinstance(gone, Host):
                ledger.drop_host(gone.id)
        for pool_id in {*self._unheard, *self._waiters, *self._idle} - set(snapshot.pools):
            self._adopt(Holdings(pool_id, (), self.incarnation))
            self._stop_waiting(pool_id)
            self._idle.pop(pool_id, None)
        if self._woken:
            self.world.tell("scheduler", RoomFor(tuple(self._woken)))

    def _adopt(self, holdings: Holdings) -> None:
        ledger, pool_id = self._ledger, holdings.pool_id
        for runner_id in [id for id, it in ledger.reservations.items() if it.pool_id == pool_id]:
            ledger.release(runner_id)
        for grant in holdings.grants:
            ledger.reserve(grant.runner_id, pool_id, ledger.seat(grant.host_id), grant.allocation)
        if holdings.incarnation == self.incarnation:
            self._unheard.discard(pool_id)

    def _wake(self) -> tuple[str, ...]:
        """The waiters that fit on a host which has just gained room."""
        gained, self._ledger.gained = self._ledger.gained, {}
        if not gained:
            return ()
        self._may_retire = True
        woken = tuple(
            pool_id
            for pool_id, waiter in self._waiters.items()
            if pool_id not in self._woken
            and any(menu.takes(it) for menu in self._menus_of(waiter) for it in gained.values())
        )
        self._woken |= dict.fromkeys(woken)
        return woken

    def _run(self, running: Pass) -> Passed:
        included = {demand.pool_id for tier in running.tiers for demand in tier}
        woken, self._woken = tuple(self._woken), {}
        if not included.issuperset(woken):  # They may outrank these, so let the scheduler say.
            return Passed(woken=woken)
        long_ago = now() - STARVED_AFTER
        self._starved = [it for it in self._waiters.values() if it.jobs and it.since <= long_ago]
        turns = {it.pool_id: self._grants(it) for tier in running.tiers for it in tier}
        grants: dict[str, list[Grant]] = {}
        finished, budget = [], running.budget
        favoured: tuple[str, ...] = ()
        for tier in (running.first, *running.tiers):
            round = deque(tier)
            while round and budget:
                demand = round.popleft()
                if grant := next(turns[demand.pool_id], None):
                    made = grants[demand.pool_id] = grants.pop(demand.pool_id, [])
                    made.append(grant)
                    budget -= 1
                    if tier is not running.first:
                        round.append(demand)
                else:
                    finished.append(demand)
            if tier is running.first:
                favoured = tuple(grants)
        for pool_id, made in grants.items():
            self.world.tell(pool_id, Granted(tuple(made)))
        served = tuple((pool_id, len(made)) for pool_id, made in grants.items())
        return Passed(served, favoured, tuple(finished))

    def _grants(self, demand: Demand) -> Iterator[Grant]:
        """Places one runner each time that it is asked to, and at the end notes who still waits."""
        ledger, pool_id, refused, placed = self._ledger, demand.pool_id, [], 0
        waiter = self._waiters.get(pool_id)
        for platform, runner_ids in demand.wanted if pool_id in self._menus else ():
            menu = self._menus.of(demand, platform)
            for runner_id in runner_ids:
                if placed == demand.most:
                    break
                placed += 1
                if runner_id in ledger.reservations:
                    continue
                choice = (
                    self._choose(demand, menu) if self._starved or demand.avoid else menu.choose()
                )
                if not choice:
                    refused.append(platform)
                    placed -= 1
                    break
                allocation = menu.allocation(*choice)
                ledger.reserve(runner_id, pool_id, choice[0], allocation)
                if waiter and waiter.since != now():
                    waiter.since = now()
                    self._stop_keeping(waiter)
                    self._starved = [it for it in self._starved if it is not waiter]
                yield Grant(runner_id, choice[0].id, allocation)
        if not refused or placed == demand.most:
            self._stop_waiting(pool_id)
            return
        self._may_retire, jobs = True, max(demand.jobs - placed, 0)
        if waiter:
            waiter.since = waiter.since if waiter.jobs else now()
            waiter.demand, waiter.platforms, waiter.jobs = demand, refused, jobs
        else:
            self._waiters[pool_id] = waiter = _Waiter(demand, refused, jobs, now())
            self._explain(waiter)

    def _choose(self, demand: Demand, menu: Menu) -> tuple[Seat, Dish] | None:
        others = [it for it in self._starved if it.demand.pool_id != demand.pool_id]
        # Two pools may keep one host, and if each gave way to the other, it would stay empty.
        own = waiter.kept if (waiter := self._waiters.get(demand.pool_id)) else None
        while True:
            kept = {it.kept.id for it in others if it.kept and it.kept is not own}
            choice = menu.choose(kept | {demand.avoid}) or menu.choose(kept)
            keeper = choice and next((it for it in others if self._starves(it, *choice)), None)
            if not choice or not keeper:
                return choice
            keeper.kept = choice[0]

    def _starves(self, waiter: _Waiter, seat: Seat, dish: Dish) -> bool:
        """Whether a smaller runner is about to take room that a long-waiting large one needs."""
        if waiter.kept or waiter.demand.pool_id not in self._waiters:
            return False
        for menu in self._menus_of(waiter):
            large = menu.dishes.get(dish.group)
            if large and not covers(dish.bars[1], large.bars[1]):
                return worth_keeping(seat, menu, self._idle)
        return False

    def _worth_keeping(self, seat: Seat, waiter: _Waiter) -> bool:
        menus = self._menus_of(waiter) if waiter.jobs else ()
        return any(worth_keeping(seat, menu, self._idle) for menu in menus)

    def _stop_keeping(self, waiter: _Waiter) -> None:
        if waiter.kept:
            self._ledger.reopen(waiter.kept)
            waiter.kept = None

    def _stop_waiting(self, pool_id: str) -> None:
        if waiter := self._waiters.pop(pool_id, None):
            self._stop_keeping(waiter)
            self._woken.pop(pool_id, None)
            self.world.board.refusals.pop(pool_id, None)

    def _menus_of(self, waiter: _Waiter) -> list[Menu]:
        return [self._menus.of(waiter.demand, platform) for platform in waiter.platforms]

    def _explain(self, waiter: _Waiter) -> None:
        pool_id = waiter.demand.pool_id
        warm = {id for idle in self._idle.values() if idle.pool_id != pool_id for id in idle.warm}
        self.world.board.refusals[pool_id] = self._menus.refusal(self._menus_of(waiter)[0], warm)

    def _retire_spares(self) -> None:
        self._may_retire = False
        for pool_id, waiter in self._waiters.items():
            if not any(it.spare for it in self._idle.values()):
                return
            if pool_id in self._woken:
                continue
            menus, going = self._menus_of(waiter), dict[str, list[str]]()
            menu = next((it for it in menus if it.dishes), menus[0])
            for runner_id in to_retire(pool_id, waiter.jobs, menu, self._ledger, self._idle):
                going.setdefault(self._ledger.reservations[runner_id].pool_id, []).append(runner_id)
            for owner, ids in going.items():
                idle = self._idle[owner]
                spare = tuple(it for it in idle.spare if it not in ids)
                self._idle[owner] = replace(idle, spare=spare, leaving=(*idle.leaving, *ids))
                self.world.tell(owner, Retire(tuple(ids), pool_id))
