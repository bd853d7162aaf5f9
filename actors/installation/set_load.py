"""A scale set's jobs, for routes. Messages give their ages, and statistics have the last word.

These jobs have ids of their own, below zero, and are in no ledger.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from actors.model.job import Job, JobStatus
from actors.model.pool import Pool
from actors.model.ports.scale_sets import SetJob, Statistics

MOST = 100_000  # However many the statistics claim.
_UNNAMED = "\0"  # Begins the key of a job that only the statistics tell of.


class SetLoad:
    def __init__(self, ids: "count[int]") -> None:
        self._ids = ids
        self._open: dict[JobStatus, dict[str, Job]] = {"queued": {}, "in_progress": {}}

    @property
    def jobs(self) -> Iterator[Job]:
        return (job for jobs in self._open.values() for job in jobs.values())

    @property
    def oldest_queued_at(self) -> float | None:
        return next((it.queued_at for it in self._open["queued"].values()), None)

    def hear(self, pool: Pool, told: Iterable[SetJob], now: float) -> list[Job]:
        """Returns the jobs that changed."""
        queued, running, changed = self._open["queued"], self._open["in_progress"], []
        for it in told:
            old = queued.get(it.key) or running.get(it.key)
            if it.step == "offered" or (it.step == "assigned" and old):
                continue
            job = old or self._new(pool, it.labels, min(it.queued_at or now, now))
            queued.pop(it.key, None)
            running.pop(it.key, None)
            if it.step == "assigned":
                queued[it.key] = job
            elif it.step == "started":
                job = running[it.key] = replace(job, status="in_progress", started_at=now)
            else:
                job = replace(job, status="completed", completed_at=now)
            changed.append(job)
        return changed

    def square(self, pool: Pool, statistics: Statistics, now: float) -> list[Job]:
        """Adds or ends jobs until the counts agree, and returns those."""
        waiting, changed = max(statistics.assigned - statistics.running, 0), []
        for (status, jobs), wanted in zip(
            self._open.items(), (waiting, statistics.running), strict=True
        ):
            for _ in range(min(wanted, MOST) - len(jobs)):
                job = self._new(pool, (), now)
                started_at = now if status == "in_progress" else None
                job = jobs[f"{_UNNAMED}{job.id}"] = replace(
                    job, status=status, started_at=started_at
                )
                changed.append(job)
            if len(jobs) > wanted:
                for key in sorted(jobs, key=lambda it: it[0] != _UNNAMED)[: len(jobs) - wanted]:
                    changed.append(replace(jobs.pop(key), status="completed", completed_at=now))
        return changed

    def _new(self, pool: Pool, labels: tuple[str, ...], queued_at: float) -> Job:
        return Job(
            id=-next(self._ids),
            installation_id=pool.installation,
            run_id=0,
            repository="",
            workflow="",
            name="",
            labels=labels or pool.labels,
            public=False,
            url="",
            status="queued",
            queued_at=queued_at,
            pool_id=pool.id,
        )
