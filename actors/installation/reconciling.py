"""Holds GitHub's list of runners against ours, in both directions.

Only a name that carries this installation's mark is ever deleted, and only a whole listing counts.
Pages shift as runners go, so an absence is confirmed by id. A runner whose registration was
dropped may listen for ever without a word, and its pool would go on counting it as supply.
"""

from collections.abc import Awaitable, Callable

import trio

from actors.installation.desk import Desk
from actors.model.frames import Download
from actors.model.platform import Platform
from actors.model.ports.github import GitHubError
from actors.model.runner import Runner
from actors.pool.messages import Outdated
from actors.pool.recipe import made_by
from actors.runtime import now

FIRST_AFTER = 60.0
EVERY = 300.0
IDLE_FOR = 60.0  # By then GitHub has seen it come online.


class Reconciler:
    def __init__(self, desk: Desk, download: Callable[[Platform], Awaitable[Download]]) -> None:
        self._desk, self._download = desk, download
        self._looks_left = 1

    def stir(self) -> None:
        """A runner is being registered. A call that was given up on may yet land after a look."""
        self._looks_left = 2

    async def run(self) -> None:
        await trio.sleep(FIRST_AFTER)
        while True:
            try:
                if self._looks_left:
                    await self._look()
            except GitHubError as error:
                self._desk.warn("reconciling", f"Registrations could not be checked. {error}")
            else:
                self._desk.warn("reconciling", "")
            await trio.sleep(EVERY)

    async def _look(self) -> None:
        desk, github = self._desk, self._desk.github
        listed = await github.runners()
        # A row is stored before GitHub hears of its runner, so these cover all that was listed.
        rows = await desk.world.store.open_runners(installation_id=desk.id)
        known = {it.name for it in rows if it.registered}
        strangers = [it for it in listed if it.name not in known and made_by(desk.id, it.name)]
        for runner in strangers:
            if not (runner.online or runner.busy):  # One that runs is its host's to deal with.
                await github.deregister(runner.id)
        online = {it.name: it.online for it in listed}
        for row in rows:
            if row.state in ("registering", "idle") and (reason := await self._fault(row, online)):
                desk.world.tell(row.pool_id, Outdated(row.id, reason))
        self._looks_left = max(self._looks_left - 1, bool(rows or strangers))

    async def _fault(self, row: Runner, online: dict[str, bool]) -> str:
        pool = self._desk.world.board.pools.get(row.pool_id)
        long_idle = row.state == "idle" and now() >= row.changed_at + IDLE_FOR
        if long_idle and online.get(row.name) is False and pool and pool.queued:
            return "GitHub sees it as offline while jobs wait"
        if row.name not in online and not await self._exists(row):
            return "GitHub dropped its registration"
        made_for = self._desk.world.snapshot.pools.get(row.pool_id)
        follows = row.program and made_for and not made_for.runner_version
        if follows and row.program != (await self._download(row.platform)).filename:
            return "GitHub has a newer runner program"
        return ""

    async def _exists(self, row: Runner) -> bool:
        github = self._desk.github
        if row.github_id is None:  # It registers itself, and may not have yet.
            return row.state != "idle" or bool(await github.runners(row.name))
        return await (github.sets if row.kind == "set" else github).exists(row.github_id)
