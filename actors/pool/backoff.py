"""Keeps a pool with a broken image from spending GitHub's rate limit on doomed runners."""

from dataclasses import dataclass

from actors.model.runner import Runner
from actors.model.views import StartFailures

FIRST_WAIT = 10.0
LONGEST_WAIT = 300.0


@dataclass(frozen=True, slots=True)
class Backoff:
    failures: int = 0
    failed_at: float = 0.0
    cause: str = ""
    host_id: str = ""

    def after_failure(self, runner: Runner, cause: str, now: float) -> "Backoff":
        if self.failures and runner.created_at <= self.failed_at:
            return self  # Already starting at the last failure: the same fault.
        return Backoff(self.failures + 1, now, cause, runner.host_id)

    @property
    def retry_at(self) -> float:
        return self.failed_at + min(FIRST_WAIT * (1 << min(self.failures - 1, 10)), LONGEST_WAIT)

    @property
    def status(self) -> StartFailures | None:
        if not self.failures:
            return None
        return StartFailures(self.failures, self.cause, self.failed_at, self.retry_at)
