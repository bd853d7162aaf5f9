"""Finds idle runners whose registration GitHub has dropped, or that it cannot reach.

Such a runner may listen for ever without a word, and its pool would go on counting it as supply.
"""

import contextlib

from actors.model.ports.github import GitHub, GitHubError
from actors.pool.messages import Outdated
from actors.runtime import now, reached
from actors.world import Member

EVERY = 300.0
IDLE_FOR = 60.0


class RollCall:
    def __init__(self, actor: Member, installation_id: str) -> None:
        self._actor, self._id = actor, installation_id
        self._due_at = now() + EVERY

    def consider(self, github: GitHub) -> None:
        if reached(self._due_at):
            self._due_at = now() + EVERY
            if any(it.runners.get("idle") for it in self._actor.world.board.pools.values()):
                self._actor.spawn(self._call, github)

    async def _call(self, github: GitHub) -> None:
        world = self._actor.world
        rows = await world.store.open_runners(installation_id=self._id)
        idle = [it for it in rows if it.state == "idle" and reached(it.changed_at + IDLE_FOR)]
        with contextlib.suppress(GitHubError):  # No answer is no evidence.
            online = {it.name: it.online for it in await github.runners()} if idle else {}
            for runner in idle:
                pool = world.board.pools.get(runner.pool_id)
                if runner.name not in online:
                    reason = "GitHub dropped its registration"
                    world.tell(runner.pool_id, Outdated(runner.id, reason))
                elif not online[runner.name] and pool and pool.queued:
                    reason = "GitHub sees it as offline while jobs wait"
                    world.tell(runner.pool_id, Outdated(runner.id, reason))
