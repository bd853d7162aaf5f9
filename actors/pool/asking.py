"""The runner ids that a pool wants placed. An id stays the same until it is granted or dropped."""

from random import Random

from actors.model.ids import new_id
from actors.model.platform import Platform
from actors.model.runner import STARTING
from actors.pool.backoff import Backoff
from actors.pool.roster import Roster
from actors.pool.scaling import Plan
from actors.runtime import reached
from actors.scheduler.messages import Demand
from actors.sizing.shape import Size


class Asking:
    def __init__(self, pool_id: str, roster: Roster, random: Random) -> None:
        self._pool_id, self._roster, self._random = pool_id, roster, random
        self._wanted: dict[Platform, list[str]] = {}
        self._may_create = 0

    def demand(
        self,
        planned: Plan,
        backoff: Backoff,
        per_pass: int,
        oldest_queued_at: float | None,
        needs: tuple[Size, ...],
    ) -> Demand:
        most = self._tries(backoff) if backoff.failures and planned.create else planned.most
        wanted: dict[Platform, list[str]] = {}
        for platform, count in planned.create.items():
            if count := min(count, most, per_pass):
                ids = wanted[platform] = self._wanted.get(platform, [])[:count]
                ids += (new_id("run", self._random) for _ in range(count - len(ids)))
        self._wanted, self._may_create = wanted, most
        if not (asked := sum(map(len, wanted.values()))):
            return Demand(self._pool_id)
        return Demand(
            self._pool_id,
            tuple((platform, tuple(ids)) for platform, ids in wanted.items()),
            min(planned.for_jobs, asked, most),
            oldest_queued_at,
            backoff.host_id,
            needs,
            most if most < asked else None,
        )

    def take(self, granted: list[str]) -> set[str]:
        """Strikes granted ids off the list, and returns those that may still become runners."""
        wanted, gone = {id for ids in self._wanted.values() for id in ids}, set(granted)
        taken = [id for id in granted if id in wanted][: self._may_create]
        self._may_create -= len(taken)
        for ids in self._wanted.values():
            ids[:] = (id for id in ids if id not in gone)
        return set(taken)

    def _tries(self, backoff: Backoff) -> int:
        """A pool that backs off tries one runner, once its wait is over."""
        starting = (it for state in STARTING for it in self._roster.by_state[state].values())
        trying = any(it.runner.created_at > backoff.failed_at for it in starting)
        return int(reached(backoff.retry_at) and not trying)
