"""A runner that is not ephemeral goes from busy back to idle.

It is busy while either its agent or GitHub says so. A drain outlasts a job: the runner stays
draining, and is deregistered when it is next between jobs.
"""

from actors.model.job import Job
from actors.pool.roster import Roster, Track
from actors.runtime import now


def note_job(roster: Roster, track: Track, job: Job) -> None:
    if job.status == "in_progress":
        track.open_jobs |= {job.id}
    else:
        track.open_jobs -= {job.id}
    # An ended job that the agent still shows must not be taken for one that is yet to be known.
    if track.runner.job_id != job.id and (
        job.status == "in_progress" or (track.took_job and track.runner.job_id is None)
    ):
        roster.amend(track, job_id=job.id)


def rest(roster: Roster, track: Track) -> None:
    """Frees a runner that no longer has a job."""
    if track.took_job and track.runner.placed and not (track.seen_busy or track.open_jobs):
        track.took_job, track.ask_at = False, 0.0
        roster.amend(track, job_id=None, changed_at=now())
        if track.runner.state == "busy":
            roster.move(track, "idle")
