"""A route's load, kept job by job so that no decision has to look through the ledger."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterable

from actors.model.job import Job
from actors.model.platform import DEFAULT_LABELS
from actors.model.pool import Pool
from actors.model.route import Load, Route, Run


class Line:
    """Queued jobs, oldest first. Polling finds them in any order."""

    def __init__(self) -> None:
        self._jobs: list[tuple[float, int]] = []

    def __len__(self) -> int:
        return len(self._jobs)

    def join(self, job: Job) -> None:
        insort(self._jobs, (job.queued_at, job.id))

    def leave(self, job: Job) -> None:
        del self._jobs[bisect_left(self._jobs, (job.queued_at, job.id))]

    def count_by(self, moment: float) -> int:
        return bisect_right(self._jobs, (moment, math.inf))

    def queued_at(self, place: int) -> float | None:
        return self._jobs[place][0] if place < len(self._jobs) else None


class Tally:
    """A queued job counts for the member that it asks for, and a running one for its runner's."""

    def __init__(self, route: Route, pools: Iterable[Pool]) -> None:
        self.queued: dict[int, tuple[str, Job]] = {}
        self.runs: dict[int, Run] = {}
        self.cpus: dict[str, float] = {}  # Of the last of our runners to take a member's job.
        self._route = route
        self._members = {it.lower(): it for it in route.members}
        self._carried = {it.id: self._among(it.labels) for it in pools}
        self._lines = {it: Line() for it in route.members}
        self._running = Counter[str]()
        self._started_at: dict[str, float] = {}

    def update(self, job: Job) -> Run | None:
        """Returns the job's run, if it has begun."""
        if old := self.queued.pop(job.id, None):
            self._lines[old[0]].leave(old[1])
        if ran := self.runs.pop(job.id, None):
            self._running[ran.member] -= 1
        if not (asked := self._among(job.labels)):
            return None
        # A job that the controller refuses to serve says nothing about its member.
        if job.status == "queued" and job.unmatched not in ("public", "uncovered"):
            self.queued[job.id] = asked[0], job
            self._lines[asked[0]].join(job)
        if job.started_at is None or not (member := self._ran_on(job, asked[0])):
            return None
        run = Run(member, asked[0], job.queued_at, job.started_at)
        self._started_at[member] = max(self._started_at.get(member, -math.inf), job.started_at)
        if job.allocation and job.allocation.cpus:
            self.cpus[member] = job.allocation.cpus / 100
        if job.status == "in_progress":
            self.runs[job.id] = run
            self._running[member] += 1
        return run

    def loads(self, now: float) -> dict[str, Load]:
        by = now - self._route.waited_after
        return {
            it: Load(
                len(line),
                self._running[it],
                line.count_by(by),
                line.queued_at(0),
                self._started_at.get(it),
            )
            for it, line in self._lines.items()
        }

    def next_waited(self, now: float) -> float:
        """When one more job will have waited."""
        wait = self._route.waited_after
        times = (line.queued_at(line.count_by(now - wait)) for line in self._lines.values())
        return min((it for it in times if it is not None), default=math.inf) + wait

    def _among(self, labels: Iterable[str]) -> list[str]:
        return [member for it in labels if (member := self._members.get(it.lower()))]

    def _ran_on(self, job: Job, asked: str) -> str | None:
        """A pool that lacks the label has rescued the job, so the member did not run it."""
        carried = self._carried.get(job.pool_id or "")
        if carried is None or asked in carried or asked.lower() in DEFAULT_LABELS:
            return asked
        return next(iter(carried), None)
