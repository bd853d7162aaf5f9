"""A variable's one writer. It runs as a child of the installation actor, which has the credential.

GitHub has no conditional write, so each write follows a read, and one pair is in flight at a time.
"""

from collections.abc import Callable
from dataclasses import replace

import trio

from actors.model.ports.github import GitHub, GitHubError, Rejected
from actors.model.route import Reading
from actors.route.variable import Position, is_overridden, is_readable, merged
from actors.runtime import now

CHECK_EVERY = 600.0
FIRST_RETRY = 1.0
LONGEST_RETRY = 30.0
RETRY_REFUSAL = 60.0


class Keeper:
    def __init__(
        self,
        name: str,
        repository: str,
        mirror: bool,
        on_reading: Callable[["Keeper", Reading], None],
    ) -> None:
        self.name, self.repository, self.mirror = name, repository, mirror
        self.positions: dict[str, Position | None] = {}  # By route. None until it has said.
        self.last: Reading | None = None
        self._readable: str | None = None  # The last value that was a JSON object.
        self._github: GitHub | None = None
        self._on_reading = on_reading
        self._turn = trio.StrictFIFOLock()
        self._changed = trio.Event()
        self._wait = CHECK_EVERY
        self._scope = trio.CancelScope()

    def show(self, positions: dict[str, Position | None], github: GitHub) -> None:
        if (positions, github) != (self.positions, self._github):
            self.positions, self._github = positions, github
            self._changed.set()

    def close(self) -> None:
        self._scope.cancel()

    async def run(self) -> None:
        with self._scope:
            while True:
                self._changed = trio.Event()
                if all(self.positions.values()):
                    await self._look(write=True)
                with trio.move_on_after(self._wait):
                    await self._changed.wait()

    def failure(self, error: str) -> Reading:
        names = tuple(it.name for it in self.positions.values() if it)
        return Reading(self.name, self.repository, names, "failed", now(), error=error)

    async def check(self, repair: bool) -> Reading:
        """An operator's look, out of turn."""
        reading = await self._look(repair)
        if repair and reading.verdict == "failed":
            self._changed.set()
        return reading

    async def _look(self, write: bool) -> Reading:
        async with self._turn:
            try:
                reading = await self._compare(write)
                wait = CHECK_EVERY
            except GitHubError as error:
                reading = self.failure(str(error))
                doubled = FIRST_RETRY if self._wait == CHECK_EVERY else self._wait * 2
                wait = RETRY_REFUSAL if isinstance(error, Rejected) else min(doubled, LONGEST_RETRY)
            if write:
                self.last, self._wait = reading, wait
                self._on_reading(self, reading)
            return reading

    async def _compare(self, write: bool) -> Reading:
        assert self._github
        holds = await self._github.variable(self.name, self.repository or None)
        if not (positions := [it for it in self.positions.values() if it]):
            return self.failure("Its route has not started yet.")
        if not holds or is_readable(holds):  # Else a slip of the hand would cost others their keys.
            self._readable = holds
        wanted = positions[0].current if self.mirror else merged(self._readable, positions)
        names = tuple(it.name for it in positions)
        reading = Reading(self.name, self.repository, names, "ok", now(), holds, wanted)
        if holds == wanted:
            return reading
        if self.mirror and is_overridden(holds, positions[0]):
            return replace(reading, verdict="overridden")
        if write:
            await self._github.set_variable(self.name, wanted, self.repository or None)
        return replace(reading, verdict="written" if write else "differs")
