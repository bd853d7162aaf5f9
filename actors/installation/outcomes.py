"""Our runners by name, so that a job can record who ran it, with what, and how that ended."""

from collections import OrderedDict
from dataclasses import dataclass, replace

from actors.model.job import Fault, Job
from actors.model.runner import Peaks, Runner

SPENT_KEPT = 5000


@dataclass(slots=True)
class Outcome:
    runner: Runner
    job_id: int | None = None
    fault: Fault | None = None
    peaks: Peaks | None = None

    def onto(self, job: Job) -> Job:
        runner = self.runner
        self.job_id = job.id
        return replace(
            job,
            pool_id=runner.pool_id,
            unmatched=None,
            host_id=runner.host_id,
            allocation=runner.allocation,
            folders=runner.folders,
            peaks=self.peaks or job.peaks,
            fault=standing(self.fault or job.fault, job),
        )


def standing(fault: Fault | None, job: Job) -> Fault | None:
    """A job that passed had its runner to the end, whatever we lost sight of."""
    return None if fault == "runner_lost" and job.conclusion == "success" else fault


class Outcomes:
    """A runner is remembered for a while after its end, since its job's webhooks may be late."""

    def __init__(self) -> None:
        self._live: dict[str, Outcome] = {}
        self._spent: OrderedDict[str, Outcome] = OrderedDict()

    def get(self, name: str | None) -> Outcome | None:
        return (self._live.get(name) or self._spent.get(name)) if name else None

    def is_unheard(self, name: str) -> bool:
        """Whether it is a runner of ours whose job, if it took one, is not known."""
        outcome = self.get(name)
        return outcome is not None and outcome.job_id is None

    def add(self, runner: Runner) -> None:
        self._live[runner.name] = Outcome(runner, runner.job_id)

    def spend(self, name: str) -> None:
        if outcome := self._live.pop(name, None):
            self._spent[name] = outcome
            if len(self._spent) > SPENT_KEPT:
                self._spent.popitem(last=False)
