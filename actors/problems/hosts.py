"""The rules for hosts."""

from collections import Counter
from collections.abc import Iterator

from actors.model.host import Host
from actors.model.snapshot import Snapshot
from actors.model.views import Board, Committed, HostStatus
from actors.problems.problem import Problem, Severity, few, problem
from actors.sizing.offer import COMFORTABLE, LIMIT_NAMES
from actors.sizing.shape import Shape, free_disk, reserve_of, spare_disk
from actors.sizing.survey import Survey


def as_configured(survey: Survey) -> Iterator[Problem]:
    unknown: Severity = "warning" if survey.settings.scheduler.default_runner_limits else "info"
    for kind in survey.kinds:
        for host in kind.hosts:
            yield from _of_size(host, kind.shape, unknown)
            yield from _of_limits(host)


def _of_size(host: Host, shape: Shape, unknown: Severity) -> Iterator[Problem]:
    figures = {"CPUs": host.machine.cpus, "memory": host.machine.memory_mb}
    if missing := [name for name, figure in figures.items() if not figure]:
        yield problem("host.resources_unknown", host, unknown, missing=" and ".join(missing))
    cpus, memory_mb = shape.allocatable
    fitting = max(min(cpus // COMFORTABLE.cpus, memory_mb // COMFORTABLE.memory_mb), 1)
    if not missing and shape.slots > fitting:
        yield problem(
            "host.overprovisioned",
            host,
            slots=shape.slots,
            cpus=shape.share.cpus / 100,
            memory_mb=shape.share.memory_mb,
            fitting=fitting,
        )


def _of_limits(host: Host) -> Iterator[Problem]:
    enforces = host.machine.enforces
    if all(backend == "process" for backend in host.machine.backends):
        return
    if enforces is None:
        yield problem("host.limits_unverified", host)
    elif missing := [it for it in LIMIT_NAMES if it not in enforces]:
        yield problem("host.limits_unenforceable", host, missing=" or ".join(missing))


def as_observed(snapshot: Snapshot, survey: Survey, board: Board, now: float) -> Iterator[Problem]:
    waiting = _waiting_on_cordons(snapshot, survey, board)
    for kind in survey.kinds:
        for host in kind.hosts:
            status = board.hosts.get(host.id)
            runners = board.committed.get(host.id, Committed()).runners
            if status:
                yield from _of_agent(host, status, runners, now)
            sample = status.usage.disk_free_mb if status and status.usage else None
            if host.cordoned:
                if runners or waiting[host.id]:
                    jobs = waiting[host.id]
                    yield problem("host.cordoned_with_work", host, runners=runners, jobs=jobs)
            elif runners < kind.shape.slots and not spare_disk(host, sample):
                yield problem(
                    "host.low_disk",
                    host,
                    free_mb=free_disk(host, sample),
                    reserve_mb=reserve_of(host).disk_mb,
                    slots=kind.shape.slots - runners,
                )


def _of_agent(host: Host, status: HostStatus, runners: int, now: float) -> Iterator[Problem]:
    if status.health in ("unhealthy", "gone"):
        severity: Severity = "error" if runners else "warning"
        silent = round(now - status.silent_since)
        yield problem("host.unhealthy", host, severity, silent=silent, runners=runners)
    if failed := [it for it in status.images if it.state == "failed"]:
        images = few(it.image for it in failed)
        yield problem("host.image_pull_failed", host, images=images, error=failed[0].error)


def _waiting_on_cordons(snapshot: Snapshot, survey: Survey, board: Board) -> Counter[str]:
    """For each cordoned host, the jobs that find no room and that it could run."""
    waiting: Counter[str] = Counter()
    for id, refusal in board.refusals.items():
        pool, status = snapshot.pools.get(id), board.pools.get(id)
        if pool and status and "cordoned" in dict(refusal.counts):
            for fit in survey.homes(pool):
                if fit.kind.cordoned:
                    waiting.update({host.id: status.queued for host in fit.kind.hosts})
    return waiting
