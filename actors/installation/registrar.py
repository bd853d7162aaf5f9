"""Making and deleting runners' registrations. Each runs as a child of the installation actor."""

from collections.abc import Callable

import trio

from actors.installation.budget import Withdrawn
from actors.installation.desk import Desk
from actors.installation.duties import Duties
from actors.installation.messages import Deregister, Deregistered, Register
from actors.model.frames import Download
from actors.model.platform import Platform
from actors.model.ports.github import (
    GitHubError,
    NoProgram,
    Registration,
    Rejected,
    Removal,
    Unavailable,
)
from actors.model.runner import Kind
from actors.pool.messages import NotRegistered, Registered
from actors.runtime import now

NOT_FOUND = 404
NAME_TAKEN = 409
DOWNLOAD_KEPT = 300.0  # Its address may carry a token that soon lapses.
SECOND_LOOK = 15.0
RETRY = {Unavailable: 0.5, Rejected: 60.0}


class Registrar:
    def __init__(
        self, desk: Desk, duties: Duties, outcome: Callable[[GitHubError | None], None]
    ) -> None:
        self._desk, self._world, self._duties, self._outcome = desk, desk.world, duties, outcome
        self._downloads: dict[tuple[Platform, str], tuple[float, Download]] = {}
        self._one_lookup = trio.StrictFIFOLock()
        self._deleting: set[tuple[str, str]] = set()

    async def register(self, request: Register) -> bool:
        """Tells the pool, and returns whether it was made."""
        runner, asked = request.runner, False
        answer: Registered | NotRegistered
        try:
            version = request.program
            download = None if version is None else await self.download(runner.platform, version)
            github, group_id = self._desk.github, None
            if runner.kind == "set":
                set_id = await self._duties.set_id(runner.pool_id)
                asked = True
                made = await github.sets.register(set_id, runner.name)
            else:
                group = await self._duties.groups.of(runner.pool_id)
                asked, group_id = runner.kind == "jit", group.id
                if asked:
                    made = await github.register(runner.name, request.labels, group.id)
                else:
                    made = Registration(
                        None, "", await github.enrolment(request.labels, group.name)
                    )
            answer = Registered(runner, made, download, group_id)
            self._outcome(None)
        except Withdrawn:
            answer = NotRegistered(runner.id, "it was no longer wanted")
        except NoProgram as error:
            answer = NotRegistered(runner.id, str(error), False, True)
        except GitHubError as error:
            if asked or runner.kind != "set":  # A set's own trouble is its pool's problem.
                self._outcome(error)
            if isinstance(error, Rejected) and error.status == NOT_FOUND:
                self._duties.checkup.soon()  # Its group may have been deleted.
            lasting = isinstance(error, Rejected) and error.status != NAME_TAKEN
            answer = NotRegistered(runner.id, str(error), asked and not lasting, lasting)
        self._world.tell(runner.pool_id, answer)
        return isinstance(answer, Registered)

    async def deregister(self, request: Deregister, kind: Kind) -> None:
        key = request.runner_id, request.asker
        if key in self._deleting:
            return
        self._deleting.add(key)
        removal = None
        while not removal:
            try:
                removal = await self._remove(request, kind)
            except GitHubError as error:
                self._outcome(error)
                await trio.sleep(RETRY[Rejected if isinstance(error, Rejected) else Unavailable])
        self._deleting.discard(key)
        self._world.tell(request.asker, Deregistered(request.runner_id, removal))

    async def _remove(self, request: Deregister, kind: Kind) -> Removal:
        github, id = self._desk.github, request.github_id
        # The call that made it may still be on its way, so one absence proves nothing.
        for wait in (0.0, SECOND_LOOK) if id is None else ():
            await trio.sleep(wait)
            if kind == "set":
                id = await github.sets.named(request.name)
            else:
                id = next((it.id for it in await github.runners(request.name)), None)
            if id is not None:
                break
        if id is None:
            return "absent"
        return await (github.sets if kind == "set" else github).deregister(id)

    async def download(self, platform: Platform, version: str = "") -> Download:
        async with self._one_lookup:
            known = self._downloads.get(key := (platform, version))
            if not known or now() > known[0] + DOWNLOAD_KEPT:
                known = self._downloads[key] = now(), await self._desk.github.download(*key)
            return known[1]
