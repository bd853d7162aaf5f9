"""Keeps a pool with a broken image from spending GitHub's rate limit on doomed runners."""

from dataclasses import dataclass

from actors.model.runner import Runner
from actors.model.views import StartFailures
from actors.runtime import now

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


class Starts:
    """How a pool's starts have been going, for the recipe that it has now."""

    def __init__(self) -> None:
        self.backoff = self._ended = Backoff()
        self._recipe = ""

    def follow(self, recipe: str) -> None:
        if recipe != self._recipe:  # The edit may be the fix.
            self.backoff = self._ended = Backoff()
            self._recipe = recipe

    def failed(self, runner: Runner, cause: str, came_online: bool) -> None:
        """One that came online first had ended the backoff, and has now taken that back."""
        if runner.recipe == self._recipe:
            earlier = self._ended if came_online and not self.backoff.failures else self.backoff
            self.backoff = earlier.after_failure(runner, cause, now())

    def came_online(self, took_job: bool) -> None:
        if took_job or self.backoff.failures:
            self._ended = Backoff() if took_job else self.backoff
        self.backoff = Backoff()
