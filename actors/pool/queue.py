"""A pool's jobs, and how many of them count as demand."""

from collections import Counter, OrderedDict
from typing import TypeVar

from actors.model.job import Job
from actors.model.platform import Platform
from actors.pool.history import History, Key, key_of
from actors.sizing.shape import Size

K = TypeVar("K")


class Queue:
    def __init__(self, pool_id: str, history: History) -> None:
        self._pool_id = pool_id
        self._history = history
        self._green: OrderedDict[int, Job] = OrderedDict()  # Younger than the scale-up delay.
        self._ripe: OrderedDict[int, Job] = OrderedDict()
        self._running: dict[int, str] = {}
        self._by_platform = Counter[Platform]()
        self._by_repository = Counter[tuple[str, Platform]]()
        self._running_by_repository = Counter[str]()
        self._by_key = Counter[Key]()
        self._needs: dict[Key, Size] = {}

    def __len__(self) -> int:
        return len(self._green) + len(self._ripe)

    @property
    def oldest_queued_at(self) -> float | None:
        jobs = self._ripe or self._green
        return next(iter(jobs.values())).queued_at if jobs else None

    @property
    def needs(self) -> tuple[Size, ...]:
        """What the waiting jobs needed when they last ran, each size once."""
        return tuple(sorted(set(self._needs.values()))) if self._needs else ()

    def update(self, job: Job) -> None:
        self._green.pop(job.id, None)
        if old := self._ripe.pop(job.id, None):
            self._count(old, -1)
        if repository := self._running.pop(job.id, None):
            _add(self._running_by_repository, repository, -1)
        if job.pool_id != self._pool_id:
            return
        if job.status == "queued":
            self._green[job.id] = job
        elif job.status == "in_progress":
            self._running[job.id] = job.repository
            self._running_by_repository[job.repository] += 1
        elif job.status == "completed" and self._history.record(job):
            self._recall(key_of(job))

    def learn(self, older: History) -> None:
        self._history.underlay(older)
        for key in self._by_key:
            self._recall(key)

    def ripen(self, queued_by: float) -> float | None:
        """Counts the jobs queued by then as demand. Returns when the next one was queued."""
        while self._green:
            job = next(iter(self._green.values()))
            if job.queued_at > queued_by:
                return job.queued_at
            self._ripe[job.id] = self._green.pop(job.id)
            self._count(job, 1)
        return None

    def demand(self, limit: int) -> tuple[dict[Platform, int], int, dict[str, int]]:
        """Demand by platform, its part that is counted twice, and the jobs that `limit` defers.

        Each platform may use all that is left of a repository's limit, since only placement knows
        which of them has a host.
        """
        if not limit:
            return dict(self._by_platform), 0, {}
        demand, waiting, running = Counter[Platform](), Counter[str](), self._running_by_repository
        for (repository, platform), queued in self._by_repository.items():
            demand[platform] += min(queued, max(limit - running[repository], 0))
            waiting[repository] += queued
        deferred = waiting - Counter({it: max(limit - running[it], 0) for it in waiting})
        return +demand, demand.total() - (waiting.total() - deferred.total()), deferred

    def _count(self, job: Job, step: int) -> None:
        _add(self._by_platform, job.platform, step)
        _add(self._by_repository, (job.repository, job.platform), step)
        key = key_of(job)
        _add(self._by_key, key, step)
        if self._by_key[key] == max(step, 0):  # The first of its kind has come, or the last gone.
            self._recall(key)

    def _recall(self, key: Key) -> None:
        if key in self._by_key and (need := self._history.need(key)):
            self._needs[key] = need
        else:
            self._needs.pop(key, None)


def _add(counter: Counter[K], key: K, step: int) -> None:
    if total := counter[key] + step:
        counter[key] = total
    else:
        del counter[key]
