"""What a job needs, from what its last runs used."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from actors.model.job import Job
from actors.sizing.shape import Size

RUNS_KEPT = 20
MEMORY_STEP = 64


class Run(NamedTuple):
    ended_at: float
    cpus: int
    memory_mb: float
    killed: bool


def run_of(job: Job) -> Run | None:
    """None for a run that says nothing, because it was neither measured nor killed."""
    killed = job.fault in ("oom", "oom_sidecar")
    cpus, memory_mb = (job.peaks.cpus, job.peaks.memory_mb) if job.peaks else (None, None)
    if memory_mb is None and not killed:
        return None
    used = float(memory_mb or 0)
    if killed:  # Its peak is only the limit that it hit.
        used = 1.5 * max(used, job.allocation.given.memory_mb if job.allocation else 0)
    return Run(job.completed_at or job.queued_at, cpus or 0, used, killed)


def requirement(runs: Sequence[Run]) -> Size:
    """The ninetieth percentile, with a fifth more memory. A margin on CPU would ratchet."""
    if not runs:
        return Size()
    rank = -(-9 * len(runs) // 10) - 1
    usual = sorted(run.memory_mb for run in runs)[rank]
    memory_mb = max([usual, *(run.memory_mb for run in runs if run.killed)])
    steps = math.ceil(memory_mb * 6 / (5 * MEMORY_STEP))
    return Size(sorted(run.cpus for run in runs)[rank], steps * MEMORY_STEP)
