"""The order of demand: priority first, in rounds, with a turn now and then for those below."""

from collections.abc import Iterable, Mapping
from itertools import count, groupby

from actors.model.pool import Pool
from actors.scheduler.messages import Demand, Passed

# On a full fleet room frees less often than once an interval, and favours alone would take it all.
CREATES_BETWEEN_FAVOURS = 3

Tiers = tuple[tuple[Demand, ...], ...]


class Order:
    def __init__(self) -> None:
        self._turn = count(1)
        self._last_turn: dict[str, int] = {}
        self._last_favour: dict[str, float] = {}
        self._owed: dict[str, int] = {}  # Creates that higher priorities get before its next.

    def tiers(self, demands: Iterable[Demand], priority: Mapping[str, int]) -> Tiers:
        """By falling priority. In one, jobs go before warmth, and the last round goes on."""

        def rank(demand: Demand) -> tuple[int, bool, int, str]:
            id = demand.pool_id
            return -priority[id], not demand.jobs, self._last_turn.get(id, 0), id

        ranked = sorted(demands, key=rank)
        return tuple(tuple(tier) for _, tier in groupby(ranked, lambda it: priority[it.pool_id]))

    def out_of_turn(self, tiers: Tiers, now: float, interval: float) -> tuple[Demand, ...]:
        """The pools below the top whose jobs, and whose last favour, are an interval old."""
        wanting = [tier for tier in tiers if any(demand.wanted for demand in tier)]
        return tuple(
            demand
            for tier in wanting[1:]
            for demand in tier
            if demand.jobs
            and demand.pool_id not in self._owed
            and demand.oldest_queued_at is not None
            and max(demand.oldest_queued_at, self._last_favour.get(demand.pool_id, -interval))
            <= now - interval
        )

    def record(self, passed: Passed, pools: Mapping[str, Pool], now: float) -> None:
        self._last_favour |= dict.fromkeys(passed.out_of_turn, now)
        owed = self._owed | dict.fromkeys(passed.out_of_turn, CREATES_BETWEEN_FAVOURS)
        for pool_id, creates in passed.served:
            self._last_turn[pool_id] = next(self._turn)
            for id in owed if pool_id in pools else ():
                if id not in pools or pools[id].priority < pools[pool_id].priority:
                    owed[id] -= creates
        self._owed = {id: left for id, left in owed.items() if left > 0}
