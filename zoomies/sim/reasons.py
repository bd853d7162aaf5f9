"""Why jobs waited, in the controller's own words, weighted by the time that they waited.

It asks soon after jobs arrive, and less often as the queue ages.
"""

import re
from dataclasses import dataclass, field
from functools import partial

from actors.model.job import Job
from actors.placement.refusal import is_full
from actors.problems.waiting import why_waiting
from actors.runtime import now
from zoomies.sim import github
from zoomies.sim.testbed import Testbed

FIRST_LOOK = 0.4375  # Off the whole seconds, at which actors are in the middle of things.
LONGEST_GAP = 60.0
DOWN = "the controller is down"
UNHEARD = "the controller has not heard of the job yet"
BRIEF = "a runner took the job within a moment"
_FIGURES = re.compile(r"(?<![\w-])\d[\d.hms]*( runners? (is|are)| runners?| at)?")


@dataclass(slots=True)
class Reason:
    sentence: str  # Of those that differ only in their figures, the first.
    seconds: float = 0.0  # Summed over the jobs that waited.


@dataclass(slots=True)
class _Line:
    """Queued jobs that are alike, and so wait for the same reason."""

    since: float
    jobs: dict[int, None] = field(default_factory=dict)
    waited: float = 0.0
    sentence: str = BRIEF

    def catch_up(self) -> None:
        self.waited += len(self.jobs) * (now() - self.since)
        self.since = now()


class Reasons:
    def __init__(self, bed: Testbed) -> None:
        self.short_of_room = False  # Whether more hosts would have helped some job.
        self._bed = bed
        self._lines: dict[tuple[str, tuple[str, ...]], _Line] = {}
        self._reasons: dict[str, Reason] = {}
        self._arrived_at = 0.0
        self._next: float | None = None
        bed.github.watchers.append(self._changed)

    def ranked(self) -> list[Reason]:
        for line in self._lines.values():
            self._book(line)
        reasons = (Reason(it.sentence, it.seconds) for it in self._reasons.values())
        return sorted(reasons, key=lambda it: -it.seconds)

    def _changed(self, job: github.Job) -> None:
        key = job.run.repo.name, job.labels
        if job.status == "queued":
            line = self._lines.setdefault(key, _Line(now()))
            line.catch_up()
            line.jobs[job.id], self._arrived_at = None, now()
            self._look_within(FIRST_LOOK)
        elif (known := self._lines.get(key)) and job.id in known.jobs:
            known.catch_up()
            del known.jobs[job.id]
            if not known.jobs:
                self._book(self._lines.pop(key))

    def _look_within(self, delay: float) -> None:
        if self._next is None or now() + delay < self._next:
            self._next = now() + delay
            self._bed.agenda.after(delay, partial(self._look, self._next))

    def _look(self, planned: float) -> None:
        if planned != self._next:
            return
        self._next = None
        for line in self._lines.values():
            if line.sentence != BRIEF:
                self._book(line)
            # The last in the line is the one that no starting runner is for.
            line.sentence = self._ask(self._bed.store.job_rows.get(next(reversed(line.jobs))))
        if self._lines:
            self._look_within(min(max((now() - self._arrived_at) // 4, 2.0), LONGEST_GAP))

    def _ask(self, job: Job | None) -> str:
        if not (fleet := self._bed.fleet):
            return DOWN
        if not job or job.status != "queued":
            return UNHEARD
        if job.unmatched:
            return ""  # It is not waiting its turn, and is counted as unserved.
        if refusal := fleet.board.refusals.get(job.pool_id or ""):
            self.short_of_room |= is_full(refusal)
        return why_waiting(job, fleet.snapshot, fleet.board, now())

    def _book(self, line: _Line) -> None:
        line.catch_up()
        if line.waited and line.sentence:
            key = _FIGURES.sub("", line.sentence)
            self._reasons.setdefault(key, Reason(line.sentence)).seconds += line.waited
        line.waited = 0.0
