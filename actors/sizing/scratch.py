"""Whether a failed job had filled one of its in-memory folders."""

from actors.model.job import Job
from actors.model.runner import FullFolder
from actors.sizing.folders import ASKED

FULL_AT = 0.9  # The fill itself falls between two samples.


def full_folder(job: Job) -> FullFolder | None:
    """The fullest. A job that was killed for memory, or lost its runner, has its cause already."""
    if job.conclusion != "failure" or job.fault or not (job.peaks and job.folders):
        return None
    found = (
        FullFolder(name, size, getattr(job.peaks, f"{name}_mb") or 0)
        for name in ASKED
        if (size := getattr(job.folders, name))
    )
    full = [it for it in found if it.used_mb >= FULL_AT * it.size_mb]
    return max(full, key=lambda it: it.used_mb / it.size_mb, default=None)
