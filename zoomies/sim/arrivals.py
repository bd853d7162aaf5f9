"""Plays a trace's jobs into the stand-in GitHub, and records what became of each.

A pool serves one installation, so every repository of the trace moves into one organisation.
"""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from actors.runtime import now, reached
from transport.github.shapes import MAX_LABELS
from zoomies.sim import github
from zoomies.sim.pretend import PretendRunner
from zoomies.sim.routes import Routes
from zoomies.sim.testbed import SimHost, Testbed
from zoomies.sim.trace import TraceJob

LONGEST_QUEUED = 24 * 3600.0  # Then GitHub cancels the job.
End = Literal["done", "out_of_memory", "lost", "unserved"]


@dataclass(slots=True, eq=False)
class Visit:
    """One job's passage through the fleet, in seconds from time 0."""

    job: TraceJob
    labels: tuple[str, ...]
    started: float | None = None
    ended: float | None = None
    end: End = "unserved"
    pool_id: str = ""
    host_id: str = ""

    @property
    def wait(self) -> float | None:
        return None if self.started is None else max(self.started - self.job.arrives, 0.0)


class Repositories:
    """Gives each repository of a trace a valid name of its own in the organisation."""

    def __init__(self, organisation: str) -> None:
        self._organisation = organisation
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()

    def __call__(self, name: str) -> str:
        if (key := name.lower()) not in self._names:
            own = re.sub(r"[^A-Za-z0-9_-]+", "-", name.rpartition("/")[2])[:80] or "app"
            while own.lower() in self._taken:
                own += f"-{len(self._taken)}"
            self._taken.add(own.lower())
            self._names[key] = f"{self._organisation}/{own}"
        return self._names[key]


class Arrivals:
    def __init__(self, bed: Testbed, jobs: Sequence[TraceJob], rename: Repositories) -> None:
        self.visits: list[Visit] = []
        self.queued: dict[int, Visit] = {}  # Oldest first.
        self.running: dict[int, tuple[Visit, PretendRunner | None]] = {}
        self.routes = Routes(bed)
        self.moved_at = now()  # When a runner last took or finished a job.
        self.on_lull: Callable[[], None] = lambda: None  # All have arrived, and none runs.
        self._bed, self._jobs, self._rename = bed, jobs, rename
        self._began = now()
        self._default_labels: tuple[str, ...] = ()
        self._runs: dict[tuple[str, str, int], int] = {}
        self._failed: dict[int, Visit] = {}  # One that is run again keeps its first wait.
        self._expiring: deque[Visit] = deque()
        bed.github.watchers.append(self._changed)
        for job in jobs:  # They were there before the trace began, so polling knows them.
            bed.github.repository(rename(job.repository))

    @property
    def elapsed(self) -> float:
        return now() - self._began

    @property
    def next_arrival(self) -> float | None:
        more = len(self.visits) < len(self._jobs)
        return self._jobs[len(self.visits)].arrives if more else None

    @property
    def has_lost(self) -> bool:
        return any(it.end == "lost" for it in self._failed.values())

    def begin(self, default_labels: tuple[str, ...]) -> None:
        self._default_labels = default_labels
        self._arrive()

    def taken(self, host: SimHost, runner: PretendRunner, job: github.Job) -> None:
        visit, workload = self.start(job, runner), runner.launch.workload
        visit.pool_id, visit.host_id, traced = workload.pool_id, host.id, visit.job
        if traced.peak_cpus or traced.peak_memory_mb:
            peaks = traced.peak_cpus or 0.0, traced.peak_memory_mb or 0
            host.engine.use(workload.id, *peaks, traced.duration)

    def start(self, job: github.Job, runner: PretendRunner | None = None) -> Visit:
        """With no `runner`, someone else's has taken it."""
        visit = self.queued.pop(job.id)
        visit.started = self.elapsed if visit.started is None else visit.started
        self.running[job.id], self.moved_at = (visit, runner), now()
        finish = partial(self._bed.github.finish, job, visit.job.conclusion)
        self._bed.agenda.after(visit.job.duration, finish)
        return visit

    def _arrive(self) -> None:
        while (at := self.next_arrival) is not None and reached(self._began + at):
            self._queue(self._jobs[len(self.visits)])
        if at is not None:
            self._bed.agenda.after(at - self.elapsed, self._arrive)
        elif not self.running:
            self.on_lull()

    def _queue(self, job: TraceJob) -> None:
        visit = self.queued[job.id] = Visit(
            job, self.routes.resolve(job.labels or self._default_labels)
        )
        self.visits.append(visit)
        if not self._expiring:
            self._bed.agenda.after(LONGEST_QUEUED, self._expire)
        self._expiring.append(visit)
        repository = self._rename(job.repository)
        self._bed.github.queue(
            visit.labels[:MAX_LABELS],
            id=job.id,
            run_id=self._runs.setdefault((repository, job.workflow, job.run_id), len(self.visits)),
            repository=repository,
            workflow=job.workflow or "CI",
            name=job.name or "job",
        )

    def _expire(self) -> None:
        hub = self._bed.github
        while self._expiring:
            job = self._expiring[0].job
            if job.id in self.queued:
                if not reached(due := self._began + job.arrives + LONGEST_QUEUED):
                    self._bed.agenda.after(due - now(), self._expire)
                    return
                hub.cancel(hub.jobs[job.id])
            self._expiring.popleft()

    def _changed(self, job: github.Job) -> None:
        if job.status == "queued" and job.again_of:
            visit = self.queued[job.id] = self._failed.pop(job.again_of.id)
            visit.ended, self.moved_at = None, now()
        if job.status != "completed":
            return
        if job.id in self.running:
            (visit, runner), self.moved_at = self.running.pop(job.id), now()
            exit = runner and runner.exit  # A runner whose job ends well has not exited yet.
            visit.end = "done" if not exit else "out_of_memory" if exit.oom else "lost"
        else:
            visit = self.queued.pop(job.id)
        visit.ended = self.elapsed
        if job.conclusion == "failure":
            self._failed[job.id] = visit
        if not self.running and self.next_arrival is None:
            self.on_lull()
