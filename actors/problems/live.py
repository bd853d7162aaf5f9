"""The rules for what the running controller sees: queues, GitHub and its own actors."""

from collections import defaultdict
from collections.abc import Iterator

from actors.config.auto_pools import propose
from actors.model.pool import Pool
from actors.model.snapshot import Snapshot
from actors.model.views import Board, PoolStatus
from actors.placement.refusal import is_full, sentence
from actors.problems.problem import Problem, Severity, Target, few, problem
from actors.problems.routes import member_elsewhere
from actors.problems.waiting import UNMATCHED, advice_on, backoff_sentence, label_list, whose_pool
from actors.sizing.offer import covers
from actors.sizing.shape import Size
from actors.sizing.survey import Survey

LOST_JOB_SHOWN = 3600.0
CRASH_SHOWN = 600.0


def of_pools(snapshot: Snapshot, survey: Survey, board: Board, now: float) -> Iterator[Problem]:
    for pool in snapshot.visible_pools.values():
        if pool.active:
            yield from _of_queue(pool, survey, board, now)
        if (lost := board.lost_jobs.get(pool.id)) and now - lost[0] < LOST_JOB_SHOWN:
            yield problem("jobs.runner_lost", pool, ago=round(now - lost[0]), job_id=lost[1])
    for proposal in propose(snapshot, board, now):
        if reason := proposal.blocked or proposal.unfit:
            yield problem("pool.auto_blocked", proposal.pool, reason=reason)


def _of_queue(pool: Pool, survey: Survey, board: Board, now: float) -> Iterator[Problem]:
    status = board.pools.get(pool.id) or PoolStatus()
    severity: Severity = "error" if status.queued else "warning"
    if refusal := board.refusals.get(pool.id):
        yield problem(
            "pool.no_capacity",
            pool,
            severity,
            reason=sentence(refusal),
            advice=advice_on(refusal),
            counts=dict(refusal.counts),
            full=is_full(refusal),
            jobs=status.queued,
        )
    if failures := status.failures:
        reason = backoff_sentence(failures, now)
        yield problem(
            "pool.runners_failing", pool, severity, reason=reason, failures=failures.count
        )
    if status.deferred:
        yield problem(
            "pool.repository_scale_up_deferred",
            pool,
            jobs=sum(status.deferred.values()),
            repositories=few(sorted(status.deferred)),
            limit=pool.repository_scale_up_limit,
        )
    if status.needs and survey.settings.scheduler.history_sizing != "off":
        yield from _of_history(pool, survey, status)


def _of_history(pool: Pool, survey: Survey, status: PoolStatus) -> Iterator[Problem]:
    sizes = [fit.kind.shape.allocatable for fit in survey.homes(pool)]
    needs = (Size(*it) for it in status.needs)
    if sizes and (unfit := [it for it in needs if not any(covers(has, it) for has in sizes)]):
        need = max(unfit, key=lambda it: it.memory_mb)
        yield problem("pool.history_unfit", pool, cpus=need.cpus / 100, memory_mb=need.memory_mb)


def of_installations(snapshot: Snapshot, board: Board) -> Iterator[Problem]:
    for installation in snapshot.installations.values():
        if not (status := board.installations.get(installation.id)):
            continue
        if status.error:
            yield problem("installation.unhealthy", installation, error=status.error)
        causes: dict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
        for (cause, labels), count in sorted(status.unmatched.items()):
            if cause != "no_pool" or not member_elsewhere(snapshot, installation.id, labels):
                causes[cause][labels] = count
        for cause, counts in causes.items():
            why, advice = UNMATCHED[cause]
            if cause == "other_installation":
                why = whose_pool(installation.id, next(iter(counts)), snapshot)
            yield problem(
                "jobs.unmatched",
                installation,
                jobs=sum(counts.values()),
                labels=few(map(label_list, counts)),
                cause=cause,
                why=why,
                advice=advice,
            )


def of_controller(snapshot: Snapshot, board: Board, now: float) -> Iterator[Problem]:
    for switch in ("default_runner_limits", "host_throttling"):
        if not getattr(snapshot.settings.scheduler, switch):
            key = f"scheduler.{switch}"
            yield problem(f"{key}_off", Target("setting", key, key))
    for id, crash in board.crashes.items():
        if now - crash.at < CRASH_SHOWN:
            shelves = snapshot.pools, snapshot.hosts, snapshot.installations, snapshot.routes
            owned = next((it[id] for it in shelves if id in it), None)
            yield problem(
                "controller.actor_crashed",
                Target("actor", id, owned.name if owned else id),
                error=crash.error,
                ago=round(now - crash.at),
                count=crash.count,
            )
