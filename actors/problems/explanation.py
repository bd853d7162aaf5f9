"""What the fleet's own measurements say about a job: why it failed, or may yet."""

from dataclasses import dataclass
from typing import Literal

from actors.model.job import Job
from actors.model.pool import Pool
from actors.model.runner import Allocation
from actors.model.snapshot import Snapshot
from actors.model.units import format_cpus, format_memory
from actors.model.views import Board
from actors.sizing.out_of_memory import out_of_memory
from actors.sizing.scratch import full_folder

PLACES = {"work": "work folder", "tmp": "/tmp", "daemon": "Docker image store"}


@dataclass(frozen=True, slots=True)
class Explanation:
    cause: Literal["oom", "oom_sidecar", "runner_lost", "scratch_full"]
    confidence: Literal["high", "medium"]
    summary: str  # What happened, and the way out.
    evidence: dict[str, int | str | None]


def explain(job: Job) -> Explanation | None:
    """None for a job that the fleet did nothing to."""
    if job.fault == "runner_lost":
        return Explanation("runner_lost", "high", "its runner died under it; run it again", {})
    if job.fault:
        allocation, sidecar = job.allocation or Allocation(), job.fault == "oom_sidecar"
        evidence: dict[str, int | str | None] = {
            "limit_mb": (allocation.sidecar if sidecar else allocation.runner).memory_mb or None,
            "limit_from": allocation.source,
            "peak_mb": job.peaks.memory_mb if job.peaks else None,
        }
        return Explanation(job.fault, "high", out_of_memory(allocation, sidecar), evidence)
    if full := full_folder(job):
        summary = (
            f"its in-memory {PLACES[full.name]} held {full.used_mb} of {full.size_mb} MB, so a "
            f"step probably ran out of space; raise the pool's tmpfs.{full.name}.size_mb, or "
            "keep that folder on disk"
        )
        evidence = {"folder": full.name, "size_mb": full.size_mb, "used_mb": full.used_mb}
        return Explanation("scratch_full", "medium", summary, evidence)
    return None


def shadow_note(pool: Pool, snapshot: Snapshot, board: Board) -> str:
    """While history only watches: that a waiting job may get a runner short of what it needs."""
    status = board.pools.get(pool.id)
    if snapshot.settings.scheduler.history_sizing != "shadow" or not (status and status.needs):
        return ""
    cpus, memory_mb = map(max, zip(*status.needs, strict=True))
    for host_id, host in board.hosts.items():
        for runner in host.runners:
            if runner.workload.pool_id != pool.id or runner.took_job or runner.exit:
                continue
            given = runner.workload.allocation.given
            for has, needs, show in (
                (given.memory_mb, memory_mb, format_memory),
                (given.cpus, cpus, format_cpus),
            ):
                if 0 < has < needs and host_id in snapshot.hosts:
                    return (
                        f"; the one on {snapshot.hosts[host_id].name} has {show(has)} and jobs "
                        f"waiting need ~{show(needs)}, which scheduler.history_sizing = on "
                        "would take into account"
                    )
    return ""
