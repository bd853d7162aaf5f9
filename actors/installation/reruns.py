"""Runs again, once, a job that the fleet lost. GitHub allows that only when its run has ended.

Only a run's first attempt is run again, so neither a lost reply nor a restart makes it twice.
"""

from collections.abc import Callable

import trio

from actors.installation.desk import Desk
from actors.model.job import Job, Rerun
from actors.model.ports.github import GitHubError, Rejected
from actors.model.snapshot import Snapshot
from actors.runtime import now

FIRST_LOOK = 15.0  # A host's other jobs are lost with it, and go in the same attempt.
LOOK_EVERY = 60.0
LONGEST = 30 * 86400.0  # GitHub runs nothing older again.


def is_owed(job: Job, snapshot: Snapshot) -> bool:
    """Running out of memory would only happen again, and a person's cancelling is respected."""
    if job.fault != "runner_lost" or job.conclusion != "failure":
        return False
    pool = snapshot.pools.get(job.pool_id or "")
    return bool(pool and pool.reruns(snapshot.settings))


class Reruns:
    def __init__(self, desk: Desk, decided: Callable[[Job, Rerun], None]) -> None:
        self._desk, self._decided = desk, decided
        self._runs: dict[tuple[str, int], dict[int, Job]] = {}

    def add(self, job: Job) -> None:
        if (run := (job.repository, job.run_id)) not in self._runs:
            self._runs[run] = {}
            self._desk.actor.spawn(self._follow, *run)
        self._runs[run][job.id] = job

    async def _follow(self, repository: str, run_id: int) -> None:
        jobs, outcome = self._runs[repository, run_id], None
        wait = FIRST_LOOK
        while not outcome:
            await trio.sleep(wait)
            outcome, wait = await self._try(repository, run_id, jobs), LOOK_EVERY
        for job in self._runs.pop((repository, run_id)).values():
            self._decided(job, outcome)
        self._desk.changed()

    async def _try(self, repository: str, run_id: int, jobs: dict[int, Job]) -> Rerun | None:
        desk, first = self._desk, next(iter(jobs.values()))
        if now() > first.queued_at + LONGEST or not is_owed(first, desk.world.snapshot):
            return "skipped"
        try:
            run = await desk.github.admin.run(repository, run_id)
            if run.attempt > 1:
                return "skipped"
            if not run.completed:
                return None
            if len(jobs) == 1:
                await desk.github.admin.rerun_job(repository, first.id)
            else:  # The first job to be run again would begin an attempt, and shut out the others.
                await desk.github.admin.rerun_failed(repository, run_id)
        except Rejected as error:
            desk.warn("reruns", f"Job {first.id} could not be run again. {error}")
            return "refused"
        except GitHubError:
            return None
        desk.warn("reruns", "")
        return "asked"
