"""The one answer to why: what holds a job or what ended it, the evidence, and the fix.

Confidence is high for what the controller saw or decided itself, medium for what it infers from
samples or from silence, and low where it only finds no other cause.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from actors.model.job import Job, JobStatus
from actors.model.runner import Limits, Runner
from actors.model.schema import one_line
from actors.model.snapshot import Snapshot
from actors.model.units import format_memory, format_size
from actors.model.views import Board, PoolStatus
from actors.problems import explanation
from actors.problems.explanation import PLACES, shadow_note
from actors.problems.problem import Target, span
from actors.problems.waiting import Confidence, Finding, label_list, what_holds
from actors.sizing.scratch import full_folder

Fact = tuple[str, object]  # A false value leaves it out.


@dataclass(frozen=True, slots=True)
class Evidence:
    label: str
    value: str


@dataclass(frozen=True, slots=True)
class Answer:
    job_id: int
    status: JobStatus
    code: str
    summary: str
    fix: str  # Empty where there is nothing to do.
    confidence: Confidence
    evidence: list[Evidence]
    target: Target | None  # Where the fix is made.


def answer(job: Job, runner: Runner | None, snapshot: Snapshot, board: Board, now: float) -> Answer:
    """`runner` is the one that took the job, while its row is kept."""
    facts: list[Fact] = [
        ("Job", " / ".join(filter(None, (job.repository, job.workflow, job.name)))),
        ("Asks for", label_list(job.labels)),
    ]
    pool, host = snapshot.pools.get(job.pool_id or ""), snapshot.hosts.get(job.host_id or "")
    facts += [("Pool", pool and pool.name), ("Host", host and host.name)]
    if job.status in ("waiting", "queued"):
        found = what_holds(job, snapshot, board, now)
        facts += _of_the_queue(job, snapshot, board, now)
    else:
        found = _what_became_of(job, runner)
        facts += _of_the_run(job, runner, now)
    target = Target("pool", pool.id, pool.name) if pool else None
    if found.code == "runner_lost" and host:
        target = Target("host", host.id, host.name)
    elif found.code in ("github", "public") and (
        it := snapshot.installations.get(job.installation_id)
    ):
        target = Target("installation", it.id, it.name)
    return Answer(
        job.id,
        job.status,
        found.code,
        _sentence(found.why),
        _sentence(found.fix),
        found.confidence,
        [Evidence(label, one_line(str(value), 500)) for label, value in facts if value],
        target if found.fix else None,
    )


def _sentence(text: str) -> str:
    """A name that comes first keeps its spelling."""
    first = text.partition(" ")[0]
    text = text[:1].upper() + text[1:] if first.isalpha() else text
    return text and f"{one_line(text, 1000)}."


def _what_became_of(job: Job, runner: Runner | None) -> Finding:
    if job.fault == "runner_lost" and runner and runner.forced:
        fix = "run the job again; the audit log says who stopped it"
        return Finding("runner_stopped", f"its runner was stopped: {runner.reason}", fix)
    if measured := explanation.explain(job):
        why, _, fix = measured.summary.rpartition("; ")
        return Finding(measured.cause, why, fix, measured.confidence)
    if job.status == "in_progress":
        whose = "the fleet's runners" if job.host_id else "a runner outside the fleet"
        return Finding("running", f"it is running, on {'one of ' * bool(job.host_id)}{whose}")
    if job.conclusion == "stale":
        fix = "check that a pool has its labels and a host with room, then run it again"
        return Finding("stale", "no runner took it within 24 hours", fix)
    ended = f"it ended as {job.conclusion or 'unknown'}"
    if not job.host_id:
        return Finding("not_run_here", f"{ended}, and no runner of the fleet took it")
    if job.conclusion in ("failure", "timed_out"):
        why = f"{ended}, and the fleet saw no fault of its own"
        sure: Confidence = "medium" if job.peaks else "low"
        return Finding("workflow_failed", why, "read the job's log at GitHub", sure)
    return Finding("ended", f"{ended}, and the fleet saw no fault")


def _of_the_run(job: Job, runner: Runner | None, now: float) -> Iterator[Fact]:
    yield "Runner", job.runner_name
    if job.started_at is not None:
        yield "Waited", span(job.started_at - job.queued_at)
        yield "Ran", span((job.completed_at or now) - job.started_at)
    yield "Conclusion", job.conclusion
    if it := job.allocation:
        yield "Granted", f"{_size(it.given) or 'no limit'} (source: {it.source})"
        yield "Its sidecar's part", _size(it.sidecar)
    if job.peaks:
        yield "Peak use", format_size(job.peaks.cpus, job.peaks.memory_mb)
    if full := full_folder(job):
        share = f"{100 * full.used_mb // full.size_mb}%"
        used = f"{format_memory(full.used_mb)} of {format_memory(full.size_mb)} ({share})"
        yield "Fullest folder", f"{PLACES[full.name]}: {used}"
    if runner and job.fault:
        yield "Runner's end", runner.reason
        yield "Runner's last line", runner.log.strip().rpartition("\n")[2]


def _of_the_queue(job: Job, snapshot: Snapshot, board: Board, now: float) -> Iterator[Fact]:
    yield "Waited", span(now - job.queued_at)
    if not (pool := snapshot.pools.get(job.pool_id or "")):
        own = (
            it for it in snapshot.visible_pools.values() if it.installation == job.installation_id
        )
        pools = (f"{it.name} {label_list(it.labels)}" for it in own)
        yield "The installation's pools", "; ".join(sorted(pools)) or "none"
        return
    status = board.pools.get(pool.id) or PoolStatus()
    states = ", ".join(f"{count} {state}" for state, count in status.runners.items() if count)
    yield "Runners", f"{states or 'none'}; {status.desired} wanted, at most {pool.max_runners}"
    yield "Queued for the pool", status.queued
    if refusal := board.refusals.get(pool.id):
        yield "Hosts", ", ".join(f"{n} {cause.replace('_', ' ')}" for cause, n in refusal.counts)
    if status.failures:
        yield "Last start failure", status.failures.cause
    if status.needs and snapshot.settings.scheduler.history_sizing != "off":
        need = Limits(*(max(figures) for figures in zip(*status.needs, strict=True)))
        yield "Waiting jobs needed before", _size(need)
        yield "Short of that", shadow_note(pool, snapshot, board).removeprefix("; ")


def _size(limits: Limits) -> str:
    return format_size(limits.cpus, limits.memory_mb)
