"""Runners that a pool starts for another member's backlog, in the room that its own jobs leave.

They have the origin's labels and not the pool's, so neither kind of runner can take the other's
job, and each is planned by the same rule against its own demand.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from actors.model.platform import Platform
from actors.model.pool import Pool
from actors.pool.roster import FREE, Roster, Track
from actors.pool.scaling import Census, Plan, plan
from actors.route.messages import Rescue

# Registrations go in the order asked, so a job of the pool's own waits behind at most this many.
MOST_REGISTERING = 32
Labels = tuple[str, ...]
OWN: Labels = ()


@dataclass(slots=True)
class _Order:
    labels: Labels
    create: dict[Platform, int]
    most: int


class Rescues:
    def __init__(self, roster: Roster) -> None:
        self.surplus: list[Track] = []  # Those that are to go now.
        self.in_the_way = 0  # How many of the pool's own spare runners should go at once.
        self._roster = roster
        self._asked: dict[str, Rescue] = {}
        self._orders: list[_Order] = []
        self._held_back = False  # Whether the pool's maximum leaves a backlog waiting.

    def hear(self, rescue: Rescue) -> None:
        self._asked[rescue.route_id] = rescue
        if not rescue.demand:
            del self._asked[rescue.route_id]

    def plan(self, pool: Pool, demand: Mapping[Platform, int], twice: int) -> Plan:
        """The pool's own plan, with what it should create for rescues added."""
        roster, census = self._roster, self._roster.census
        if not (self._asked or roster.rescuers):
            if self._orders:
                self.surplus, self.in_the_way, self._orders = [], 0, []
            return plan(pool, census, demand, twice)
        staying = census._replace(occupied=census.occupied - len(roster.leaving))
        left = pool.max_runners - plan(_between(pool, 0), staying, demand, twice).desired
        wanted, orders = self._plan_each(pool, left)
        own = plan(_between(pool, pool.max_runners - wanted), staying, demand, twice)
        states = Counter(it.runner.state for it in roster.rescuers.values())
        live = sum(census.free.values()) + census.occupied + sum(states[it] for it in FREE)
        room = max(pool.max_runners - max(live, census.placed) - own.most, 0)
        self.in_the_way = sum(it.most for it in orders) - room - len(roster.leaving)
        room = min(room, max(MOST_REGISTERING - states["provisioning"], 0))
        create, extra = Counter(own.create), 0
        for order in orders:
            order.most = min(order.most, room - extra)
            create += Counter({it: min(count, order.most) for it, count in order.create.items()})
            extra += order.most
        self._orders = [_Order(OWN, dict(own.create), own.most), *orders]
        return own._replace(
            desired=own.desired + wanted,
            create=create,
            most=own.most + extra,
            for_jobs=own.for_jobs + extra,
            at_maximum=own.at_maximum or self._held_back,
        )

    def labels_on(self, platform: Platform) -> Labels:
        """What the next runner that was granted such a host is for. The pool's own come first."""
        for order in self._orders:
            for want, count in order.create.items() if order.most else ():
                if count and want.admits(platform):
                    order.create[want] -= 1
                    order.most -= 1
                    return order.labels
        return OWN

    def _plan_each(self, pool: Pool, left: int) -> tuple[int, list[_Order]]:
        """Two routes that spill from one member ask for the same jobs, which count once."""
        wants: dict[Labels, Counter[Platform]] = {}
        for it in self._asked.values():
            wants[it.labels] = wants.get(it.labels, Counter()) | Counter(it.demand)
        crews: dict[Labels, list[Track]] = {labels: [] for labels in wants}
        for track in self._roster.rescuers.values():
            crews.setdefault(track.runner.rescues, []).append(track)
        self.surplus, self._held_back, wanted, orders = [], False, 0, []
        for labels, crew in crews.items():
            free = [it for it in crew if it.runner.state in FREE]
            census = Census(Counter(it.runner.platform for it in free), 0, len(crew) - len(free), 0)
            planned = plan(_between(pool, 0, left - wanted), census, wants.get(labels, {}))
            wanted += planned.desired
            self._held_back |= planned.at_maximum
            orders.append(_Order(labels, planned.create, planned.most))
            self.surplus += _surplus(free, planned) if planned.surplus else ()
        return wanted, orders


def _between(pool: Pool, least: int, most: int | None = None) -> Pool:
    """The pool with its minimum, and perhaps its maximum, lowered."""
    most = pool.max_runners if most is None else most
    return pool.model_copy(
        update={"min_runners": min(pool.min_runners, least), "max_runners": most}
    )


def _surplus(free: list[Track], planned: Plan) -> list[Track]:
    """One that is on its way online cannot be called back, and goes once it is there."""
    going = []
    for state in ("provisioning", "idle"):
        for track in reversed(free):
            if track.runner.state == state and planned.spare[track.runner.platform]:
                planned.spare[track.runner.platform] -= 1
                going.append(track)
    return going[: planned.surplus]
