"""What each of a pool's jobs used in its last runs."""

from actors.model.job import Job
from actors.sizing.history import RUNS_KEPT, Run, requirement, run_of
from actors.sizing.shape import Size

MOST_JOBS = 5000
Key = tuple[str, str, str]


def key_of(job: Job) -> Key:
    return job.repository.lower(), job.workflow, job.name


class History:
    def __init__(self) -> None:
        self._runs: dict[Key, dict[int, Run]] = {}

    def record(self, job: Job) -> bool:
        """Returns whether the job said anything. It may be recorded again as more is learnt."""
        if not (run := run_of(job)):
            return False
        self._add(key_of(job), job.id, run)
        return True

    def underlay(self, older: "History") -> None:
        """Takes over what was stored, and puts on top of it what has been recorded since."""
        newer, self._runs = self._runs, older._runs
        for key, runs in newer.items():
            for job_id, run in runs.items():
                self._add(key, job_id, run)

    def _add(self, key: Key, job_id: int, run: Run) -> None:
        runs = self._runs[key] = self._runs.pop(key, {})
        runs[job_id] = run
        if len(runs) > RUNS_KEPT:
            del runs[next(iter(runs))]
        if len(self._runs) > MOST_JOBS:
            del self._runs[next(iter(self._runs))]

    def need(self, key: Key) -> Size | None:
        runs = self._runs.get(key)
        return requirement(list(runs.values())) if runs else None
