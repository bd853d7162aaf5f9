"""Making and deleting runners' registrations. Each runs as a child of the installation actor."""

from collections.abc import Callable

import trio

from actors.installation.budget import Withdrawn
from actors.installation.messages import Deregister, Deregistered, Register
from actors.model.frames import Download
from actors.model.platform import Platform
from actors.model.ports.github import GitHub, GitHubError, Rejected, Removal, Unavailable
from actors.pool.messages import NotRegistered, Registered
from actors.runtime import now
from actors.world import World

DEFAULT_GROUP = 1
NAME_TAKEN = 409
DOWNLOAD_KEPT = 300.0  # Its address may carry a token that soon lapses.
SECOND_LOOK = 15.0
RETRY = {Unavailable: 0.5, Rejected: 60.0}


class Registrar:
    github: GitHub

    def __init__(self, world: World, outcome: Callable[[GitHubError | None], None]) -> None:
        self._world, self._outcome = world, outcome
        self._downloads: dict[Platform, tuple[float, Download]] = {}
        self._one_lookup = trio.StrictFIFOLock()
        self._deleting: set[tuple[str, str]] = set()

    async def register(self, request: Register) -> bool:
        """Tells the pool, and returns whether it was made."""
        runner, asked = request.runner, False
        answer: Registered | NotRegistered
        try:
            download = await self._download(runner.platform) if request.needs_program else None
            asked = True
            registration = await self.github.register(runner.name, request.labels, DEFAULT_GROUP)
            answer = Registered(runner, registration, download)
            self._outcome(None)
        except Withdrawn:
            answer = NotRegistered(runner.id, "it was no longer wanted")
        except GitHubError as error:
            self._outcome(error)
            lasting = isinstance(error, Rejected) and error.status != NAME_TAKEN
            answer = NotRegistered(runner.id, str(error), asked and not lasting, lasting)
        self._world.tell(runner.pool_id, answer)
        return isinstance(answer, Registered)

    async def deregister(self, request: Deregister) -> None:
        key = request.runner_id, request.asker
        if key in self._deleting:
            return
        self._deleting.add(key)
        removal = None
        while not removal:
            try:
                removal = await self._remove(request)
            except GitHubError as error:
                self._outcome(error)
                await trio.sleep(RETRY[Rejected if isinstance(error, Rejected) else Unavailable])
        self._deleting.discard(key)
        self._world.tell(request.asker, Deregistered(request.runner_id, removal))

    async def _remove(self, request: Deregister) -> Removal:
        if request.github_id is not None:
            return await self.github.deregister(request.github_id)
        # The call that made it may still be on its way, so one absence proves nothing.
        for wait in (0.0, SECOND_LOOK):
            await trio.sleep(wait)
            for listed in await self.github.runners(request.name):
                if listed.name == request.name:
                    return await self.github.deregister(listed.id)
        return "absent"

    async def _download(self, platform: Platform) -> Download:
        async with self._one_lookup:
            known = self._downloads.get(platform)
            if not known or now() > known[0] + DOWNLOAD_KEPT:
                known = self._downloads[platform] = now(), await self.github.download(platform)
            return known[1]
