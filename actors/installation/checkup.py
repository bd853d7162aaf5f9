"""The connection probe: whether the credential works, what it lacks, and the runner groups.

It runs beside the work and never in its way, so a probe that fails stops no job.
"""

from collections.abc import Callable

import trio

from actors.installation.desk import Desk
from actors.installation.groups import Groups
from actors.model.ports.administration import Want
from actors.model.ports.github import GitHubError, Rejected
from actors.runtime import Reply

EVERY = 3600.0
FIRST_RETRY = 1.0
LONGEST_OUTAGE_RETRY, LONGEST_RETRY = 30.0, 120.0


class Checkup:
    def __init__(
        self,
        desk: Desk,
        groups: Groups,
        outcome: Callable[[GitHubError | None, bool], None],
    ) -> None:
        """`outcome` also hears whether something that was wrong has been put right."""
        self._desk, self._groups, self._outcome = desk, groups, outcome
        self.wants: tuple[Want, ...] = ()
        self.missing: tuple[str, ...] = ()
        self.answered: list[Reply[None]] = []  # To be given once the status shows the result.
        self._asked: list[Reply[None]] = []
        self._again = trio.Event()

    def soon(self, reply: Reply[None] | None = None) -> None:
        self._asked += [reply] if reply else []
        self._again.set()

    async def run(self) -> None:
        wait = 0.0
        while True:
            self._again, asked, self._asked = trio.Event(), self._asked, []
            error = await self._check(thorough=bool(asked or self.missing))
            amiss = bool(error or self.missing)
            self._outcome(error, not amiss and bool(wait or asked))
            self.answered += asked
            self._desk.changed()
            outage = error and not isinstance(error, Rejected)
            longest = LONGEST_OUTAGE_RETRY if outage else LONGEST_RETRY
            wait = min(wait * 2 or FIRST_RETRY, longest) if amiss else 0.0
            with trio.move_on_after(wait or (LONGEST_RETRY if self._groups.unresolved else EVERY)):
                await self._again.wait()

    async def _check(self, thorough: bool) -> GitHubError | None:
        try:
            await self._groups.resolve()
            admin, before = self._desk.github.admin, self.missing
            self.missing = tuple(await admin.missing(self.wants, thorough))
        except GitHubError as error:
            return error
        if set(before) - set(self.missing):
            admin.forget_token()
            self._again.set()  # The groups may have been refused for the same lack.
        return None
