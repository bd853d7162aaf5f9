"""The scheduler decides when a pass runs and in what order.

A pass runs when demand or room changed, and what changes during one shares the next. A pool that
was refused is left out until placement says that a host it could use has gained room.
"""

from actors.placement.messages import Pass
from actors.runtime import now
from actors.scheduler.messages import Demand, Passed, RoomFor
from actors.scheduler.order import Order
from actors.world import Member, Restarted, World


class SchedulerActor(Member):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._demands: dict[str, Demand] = {}
        self._ready: dict[str, None] = {}
        self._order = Order()
        self._running: Pass | None = None
        self._began = 0.0

    def start(self) -> None:
        if self.incarnation > 1:
            for pool_id in self.world.snapshot.pools:
                self.world.tell(pool_id, Restarted("scheduler"))

    def receive(self, message: object) -> None:
        match message:
            case Demand(pool_id):
                self._demands[pool_id] = message
                self._ready[pool_id] = None
            case RoomFor(pool_ids):
                self._wake(pool_ids)
            case Passed():
                self._finish(message)
            case Restarted():
                self._running = None
                self._wake(tuple(self._demands))

    def settle(self) -> None:
        if self._running or not self._ready:
            return
        snapshot = self.world.snapshot
        for pool_id in [it for it in self._ready if it not in snapshot.pools]:
            del self._ready[pool_id], self._demands[pool_id]
        rules = snapshot.settings.scheduler
        priority = {pool_id: snapshot.pools[pool_id].priority for pool_id in self._ready}
        tiers = self._order.tiers(map(self._demands.__getitem__, self._ready), priority)
        first = self._order.out_of_turn(tiers, now(), rules.interval) if len(tiers) > 1 else ()
        self._running, self._ready = Pass(first, tiers, rules.max_creates_per_tick), {}
        self._began = now()
        self.world.tell("placement", self._running)

    def _finish(self, passed: Passed) -> None:
        running, self._running = self._running, None
        self._order.record(passed, self.world.snapshot.pools, now())
        self._wake(passed.woken)
        if not running:
            return
        self.world.passes.observe(now() - self._began)
        finished = set(map(id, passed.finished))
        unfinished = (it.pool_id for tier in running.tiers for it in tier if id(it) not in finished)
        self._wake(tuple(unfinished))
        if passed.out_of_turn:
            self.world.board.yielded |= {demand.pool_id: now() for demand in running.tiers[0]}

    def _wake(self, pool_ids: tuple[str, ...]) -> None:
        self._ready |= {pool_id: None for pool_id in pool_ids if pool_id in self._demands}
