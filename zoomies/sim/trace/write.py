"""Writes jobs as the CSV of a trace."""

import csv
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TextIO

from actors.model.job import Job, JobNews
from actors.model.runner import Peaks
from zoomies.sim.trace.text import write_labels, write_text
from zoomies.sim.trace.timeline import Row


def write_trace(file: TextIO, jobs: Iterable[JobNews | Job]) -> None:
    """Oldest first, with the columns of peaks if any job has one. Open `file` with newline=""."""
    ordered = sorted(jobs, key=lambda job: (_created(job) or job.started_at or 0.0, job.id))
    measured = any(isinstance(job, Job) and job.peaks for job in ordered)
    columns = slice(None if measured else Row._fields.index("peak_cpus"))
    writer = csv.writer(file)
    writer.writerow(Row._fields[columns])
    writer.writerows(_cells(job)[columns] for job in ordered)


def _cells(job: JobNews | Job) -> tuple[object, ...]:
    peaks = (job.peaks if isinstance(job, Job) else None) or Peaks()
    return (
        job.id,
        job.run_id,
        *map(write_text, (job.repository, job.workflow, job.name)),
        write_labels(job.labels),
        *map(_time, (_created(job), job.started_at, job.completed_at)),
        write_text(job.conclusion or ""),
        None if peaks.cpus is None else peaks.cpus / 100,
        peaks.memory_mb,
    )


def _created(job: JobNews | Job) -> float | None:
    return job.queued_at if isinstance(job, Job) else job.created_at


def _time(at: float | None) -> str:
    return "" if at is None else datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")
