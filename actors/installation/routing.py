"""Size routing: which size class a job that asks for any automatic pool is demand for."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from actors.installation.matching import Candidate
from actors.model.job import Job
from actors.model.settings import SIZE_CLASSES, Settings, SizeClass
from actors.model.size_pin import SizePin
from actors.model.views import Board
from actors.pool.history import MOST_JOBS, Key, key_of
from actors.sizing.classes import class_holding, fallbacks, label_of
from actors.sizing.history import RUNS_KEPT, Run, requirement, run_of

DAY = 86400.0
REMEMBERED_FOR = 14 * DAY
CLEAN_RUNS_TO_SHRINK = 10
CLEAN_TIME_TO_SHRINK = 7 * DAY
rank = SIZE_CLASSES.index


@dataclass(slots=True)
class _Record:
    size_class: SizeClass
    since: float  # When it last moved, or was last killed.
    clean: int = 0
    runs: dict[int, Run] = field(default_factory=dict)  # Since then.
    ended_at: float = 0.0


class Classes:
    """A job moves up at once, and down only after a long run of good behaviour."""

    def __init__(self) -> None:
        self._records: dict[Key, _Record] = {}

    def learn(self, job: Job, settings: Settings) -> None:
        if not (run := run_of(job)):
            return
        key = key_of(job)
        needed = class_holding(requirement([run]).memory_mb, settings)
        record = self._records.pop(key, None)
        if not record or record.ended_at < run.ended_at - REMEMBERED_FOR:
            record = _Record(needed, run.ended_at)
        if run.killed:
            record = _Record(max(needed, record.size_class, key=rank), run.ended_at)
        else:
            record.clean += job.id not in record.runs
            record.runs[job.id] = run
            recent = [
                it for it in record.runs.items() if it[1].ended_at >= run.ended_at - REMEMBERED_FOR
            ]
            record.runs = dict(recent[-RUNS_KEPT:])
            usual = class_holding(requirement(list(record.runs.values())).memory_mb, settings)
            long_clean = run.ended_at - record.since >= CLEAN_TIME_TO_SHRINK
            proven = long_clean and record.clean >= CLEAN_RUNS_TO_SHRINK
            if rank(usual) > rank(record.size_class) or (proven and usual != record.size_class):
                record = _Record(usual, run.ended_at, runs=record.runs)
        record.ended_at = run.ended_at
        self._records[key] = record
        if len(self._records) > MOST_JOBS:
            del self._records[next(iter(self._records))]

    def of(self, job: Job, pins: Iterable[SizePin], now: float) -> SizeClass:
        repository, workflow, name = key = key_of(job)
        fitting = [
            it
            for it in pins
            if it.repository.lower() == repository
            and it.workflow in ("", workflow)
            and it.job in ("", name)
        ]
        if fitting:
            return max(fitting, key=lambda it: (bool(it.job), bool(it.workflow))).size_class
        record = self._records.get(key)
        return record.size_class if record and record.ended_at >= now - REMEMBERED_FOR else "medium"


def is_routed(candidates: list[Candidate], job: Job) -> bool:
    """A job that names a class has chosen for itself, as has one that an operator's pool wins."""
    asked = {label.lower() for label in job.labels}
    size_class = candidates[0].pool.size_class
    return size_class is not None and label_of(size_class) not in asked


def route(
    job: Job, size_class: SizeClass, candidates: list[Candidate], board: Board, overdue: bool
) -> Candidate:
    """Its own class, or the nearest that has a pool. Once overdue, the nearest that has room."""
    order = fallbacks(size_class)
    automatic = [(order.index(it.pool.size_class), it) for it in candidates if it.pool.size_class]
    ranked = [it for _, it in sorted(automatic, key=lambda it: it[0])]
    for candidate in ranked if overdue else ():
        pool, status = candidate.pool, board.pools.get(candidate.pool.id)
        if not status or pool.id in board.refusals or status.failures:
            continue
        if not status.at_maximum if pool.id == job.pool_id else status.desired < pool.max_runners:
            return candidate
    return next((it for it in ranked if overdue and it.pool.id == job.pool_id), ranked[0])
