"""Which of a trace's rows are jobs to replay, and when each arrives."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple


class Row(NamedTuple):
    """One job as a file tells it, in Unix time. The fields are the CSV's columns."""

    job_id: int | None
    run_id: int | None
    repository: str
    workflow: str
    job_name: str
    labels: tuple[str, ...]
    created_at: float | None
    started_at: float | None
    completed_at: float | None
    conclusion: str
    peak_cpus: float | None
    peak_memory_mb: int | None

    @property
    def arrival(self) -> float | None:
        return self.started_at if self.created_at is None else self.created_at


@dataclass(frozen=True, slots=True)
class TraceJob:
    id: int  # Unique in its trace.
    run_id: int  # The job's own id when the file gives none.
    repository: str  # Empty when the file gives none, like the workflow and the name.
    workflow: str
    name: str
    labels: tuple[str, ...]
    arrives: float  # Seconds from time 0.
    duration: float
    conclusion: str = "success"
    peak_cpus: float | None = None  # In cores.
    peak_memory_mb: int | None = None


@dataclass(frozen=True, slots=True)
class Trace:
    jobs: list[TraceJob]  # In the order of arrival.
    skipped: int  # Jobs that used no runner.
    began: float  # The Unix time of time 0, when the first job was created, skipped or not.


def timeline(rows: Iterable[Row]) -> Trace:
    """Without an id, two equal rows are two jobs. With one, they are one job listed twice."""
    ran = list({row if row.job_id else place: row for place, row in enumerate(rows)}.values())
    total = len(ran)
    began = min((row.arrival for row in ran if row.arrival is not None), default=0.0)
    ran = sorted(filter(_duration, ran), key=lambda row: (row.arrival, row.job_id or 0))[::-1]
    unclaimed = {row.job_id for row in ran if row.job_id}
    stated = frozenset(unclaimed)
    spare = (id for id in count(1) if id not in stated)
    jobs = []
    while ran:
        row = ran.pop()  # So that a long trace is never in memory twice.
        id = row.job_id if row.job_id and row.job_id in unclaimed else next(spare)
        unclaimed.discard(id)
        jobs.append(
            TraceJob(
                id,
                row.run_id or id,
                row.repository,
                row.workflow,
                row.job_name,
                row.labels,
                round((row.arrival or 0.0) - began, 6),
                _duration(row),
                row.conclusion or "success",
                row.peak_cpus,
                row.peak_memory_mb,
            )
        )
    return Trace(jobs, total - len(jobs), began)


def _duration(row: Row) -> float:
    """0 for a job that used no runner."""
    if row.conclusion == "skipped" or row.started_at is None or row.completed_at is None:
        return 0.0
    # A partial re-run lists the jobs that it did not repeat again, with their old start and end.
    if row.created_at is not None and row.completed_at < row.created_at:
        return 0.0
    return max(round(row.completed_at - row.started_at, 6), 0.0)
