"""Completed jobs, summed over periods from an hour to a week, so that a month is few rows.

The commit that completes a job marks each of its periods as stale. A stale period's totals are
never read: its shorter periods, or the jobs of that hour, are summed instead. So the answer is
exact however far behind the summing is.
"""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
    Select,
    case,
    cast,
    func,
    literal,
    select,
    union_all,
)

from zoomies.store.tables import job_totals, jobs, stale_totals

Grouping = Literal["pool", "repository", "workflow", "name", "host", "size", "conclusion"]
Range = tuple[float, float]

HOUR, DAY = 3600, 86400
SPANS = (HOUR, 4 * HOUR, DAY, 7 * DAY)  # Each is a whole number of the one before it.
FAILURES = ("failure", "timed_out", "startup_failure")
MOST_STALE = 100  # Past this, one pass over the jobs is simpler than so many ranges.
_MOST = ("max_wait", "max_duration", "peak_cpus", "peak_memory_mb")  # The other figures add up.
_job = jobs.c
_OF_A_JOB: dict[str, ColumnElement[Any]] = {
    "jobs": literal(1),
    "failures": case((_job.conclusion.in_(FAILURES), 1), else_=0),
    "oom_kills": case((_job.fault.in_(("oom", "oom_sidecar")), 1), else_=0),
    "waits": case((_job.wait.is_(None), 0), else_=1),
    "total_wait": _job.wait,
    "max_wait": _job.wait,
    "durations": case((_job.duration.is_(None), 0), else_=1),
    "total_duration": _job.duration,
    "max_duration": _job.duration,
    "peak_cpus": _job.peak_cpus,
    "peak_memory_mb": _job.peak_memory_mb,
}


@dataclass(frozen=True, slots=True)
class JobStats:
    """Times are in seconds, and None where no job of the group was taken by a runner."""

    key: str | None  # A pool or a host is given by its id.
    count: int
    failures: int
    mean_wait: float | None
    max_wait: float | None
    mean_duration: float | None
    max_duration: float | None
    oom_kills: int = 0
    peak_cpus: int | None = None
    peak_memory_mb: int | None = None


def marks(moments: Iterable[float]) -> list[tuple[int, float, int]]:
    """The rows of `stale_totals` for jobs that closed at these times."""
    periods = {(span, it // span * span) for it in moments for span in SPANS}
    return [(span, start, time.time_ns()) for span, start in periods]


def stats(connection: Connection, grouping: Grouping, since: float) -> list[JobStats]:
    stale = connection.execute(select(stale_totals.c.span, stale_totals.c.start)).all()
    parts, rest = [], [(since, math.inf)]
    for span in reversed(SPANS) if len(stale) <= MOST_STALE else ():
        whole, rest = _divide(rest, span, [at for its, at in stale if its == span])
        parts += [_of_totals(grouping, span, it) for it in whole]
    parts += [_of_jobs(grouping, it) for it in rest]
    found = [_stats(*it) for it in connection.execute(_summed(parts)).all()]
    return sorted(found, key=lambda it: (-it.count, it.key is None, it.key))


def due(connection: Connection, now: float) -> Sequence[Any]:
    """The stale periods that have ended. Short ones come first: the next are their sums."""
    it = stale_totals.c
    ended = select(stale_totals).where(it.start + it.span <= now).order_by(it.span, it.start)
    return connection.execute(ended).all()


def summing(span: int, start: float, serial: int) -> Iterator[Executable]:
    """Each can be committed alone. The last clears the mark, unless a job has renewed it."""
    period, shorter = (start, start + span), [it for it in SPANS if it < span]
    for grouping in get_args(Grouping):
        yield job_totals.delete().filter_by(grouped_by=grouping, span=span, start=start)
        part = _of_totals(grouping, shorter[-1], period) if shorter else _of_jobs(grouping, period)
        rows = _summed([part]).add_columns(literal(grouping), literal(span), literal(start))
        columns = ["key", *_OF_A_JOB, "grouped_by", "span", "start"]
        yield job_totals.insert().from_select(columns, rows)
    yield stale_totals.delete().filter_by(span=span, start=start, serial=serial)


def forgetting(before: float) -> Iterator[Executable]:
    """Follows the pruning of the jobs that closed before this time."""
    for span, start, serial in sorted(marks([before]), reverse=True):
        yield stale_totals.delete().filter_by(span=span, start=start)
        yield stale_totals.insert().values(span=span, start=start, serial=serial)
    it = job_totals.c
    yield job_totals.delete().where(
        it.grouped_by.in_(get_args(Grouping)), it.span.in_(SPANS), it.start < before
    )


def _stats(key: str | None, *figures: Any) -> JobStats:
    count, failures, oom_kills, waits, waited, max_wait, runs, ran, longest, *peaks = figures
    mean_wait, mean_run = waited / waits if waits else None, ran / runs if runs else None
    return JobStats(key, count, failures, mean_wait, max_wait, mean_run, longest, oom_kills, *peaks)


def _divide(ranges: list[Range], span: int, stale: list[float]) -> tuple[list[Range], list[Range]]:
    """Into what whole, fresh periods cover, and the rest. Each range ends where a period does."""
    whole: list[Range] = []
    rest: list[Range] = []
    for start, end in ranges:
        edge = float(math.ceil(start / span) * span)
        rest.append((start, edge))
        for at in sorted(it for it in stale if edge <= it < end):
            whole.append((edge, at))
            rest.append((at, edge := at + span))
        whole.append((edge, end))
    return [it for it in whole if it[0] < it[1]], [it for it in rest if it[0] < it[1]]


def _of_jobs(grouping: Grouping, within: Range) -> Select[Any]:
    key = _job[f"{grouping}_id" if grouping in ("pool", "host") else grouping]
    figures = (value.label(name) for name, value in _OF_A_JOB.items())
    closed = _job.closed_at >= within[0], _job.closed_at < within[1]
    return select(key.label("key"), *figures).where(*closed)


def _of_totals(grouping: Grouping, span: int, within: Range) -> Select[Any]:
    it = job_totals.c
    query = select(it.key, *(it[name] for name in _OF_A_JOB))
    return query.filter_by(grouped_by=grouping, span=span).where(
        it.start >= within[0], it.start < within[1]
    )


def _summed(parts: list[Select[Any]]) -> Select[Any]:
    it = union_all(*parts).subquery().c

    def total(name: str) -> ColumnElement[Any]:
        if name in _MOST:
            return func.max(it[name])
        # PostgreSQL's sum of whole numbers is a decimal.
        whole = isinstance(job_totals.c[name].type, BigInteger)
        return cast(func.sum(it[name]), BigInteger) if whole else func.sum(it[name])

    return select(it.key, *(total(name).label(name) for name in _OF_A_JOB)).group_by(it.key)
