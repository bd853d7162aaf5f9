"""What GitHub's answers have said about one API's limits."""

import math

from actors.model.ports.github import Answer
from actors.runtime import now, reached

SECONDARY_WAIT = 60.0
LONGEST_SECONDARY_WAIT = 900.0
QUOTA_WINDOW = 3600.0
# Polling leaves the last part of the quota alone, and spends the part before it evenly over the
# window. The rest it may spend at once, which pays for a first look at 1,000 repositories.
KEPT_FROM_POLLS = 0.2
PACED_FOR_POLLS = 0.3


class Limits:
    __slots__ = ("_secondary_wait", "poll_at", "remaining", "until")

    def __init__(self) -> None:
        self.until = 0.0  # No call goes before this.
        self.poll_at = 0.0
        self.remaining = math.inf
        self._secondary_wait = 0.0

    def heed(self, answer: Answer) -> bool:
        """Returns whether calls now have to wait."""
        limit, remaining, reset = answer.limit, answer.remaining, answer.reset
        if reset is not None:  # A clock that is wrong here must not stop calls for longer.
            reset = min(reset, now() + QUOTA_WINDOW)
        if limit and remaining is not None and reset is not None:
            paced = max(remaining / limit - KEPT_FROM_POLLS, 0) / PACED_FOR_POLLS
            self.poll_at, self.remaining = reset - paced * QUOTA_WINDOW, remaining
        if answer.limited and answer.retry_after is not None:
            until = now() + min(max(answer.retry_after, 1.0), QUOTA_WINDOW)
        elif remaining == 0 and reset is not None and reset > now():
            until = reset
        elif answer.limited and reached(self.until):
            self._secondary_wait = min(
                self._secondary_wait * 2 or SECONDARY_WAIT, LONGEST_SECONDARY_WAIT
            )
            until = now() + self._secondary_wait
        else:
            if self._secondary_wait and not answer.limited and reached(self.until):
                self._secondary_wait = 0.0
            return False
        self.until = max(self.until, until)
        return True
