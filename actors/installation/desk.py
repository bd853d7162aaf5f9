"""What an installation's children work from: its client, its memo, and a place for bad news."""

from collections.abc import Callable

import trio

from actors.model.installation import Installation
from actors.model.ports.github import GitHub
from actors.model.schema import Spec
from actors.runtime import message
from actors.world import Member


class HeldSet(Spec):
    set_id: int | None = None
    """None while it is being made. Then it is known only by its name and group."""
    name: str = ""
    group_id: int = 0
    session: str = ""
    """Closing it after a crash saves waiting for it to lapse."""


class Memo(Spec):
    """What this controller has made at GitHub, and has to know after a restart."""

    id: str
    api_url: str = ""
    groups: dict[str, int] = {}
    """Runner groups' ids, by name in lower case."""
    own_group_public: bool | None = None
    """How the managed group was last set, if this controller made it."""
    sets: dict[str, HeldSet] = {}
    """By pool."""


@message
class Remembered:
    event: trio.Event


class Desk:
    installation: Installation
    github: GitHub

    def __init__(self, actor: Member, installation_id: str, changed: Callable[[], None]) -> None:
        """`changed` has the actor publish its status again."""
        self.actor, self.world, self.id = actor, actor.world, installation_id
        self.changed = changed
        self.memo = Memo(id=installation_id)
        self.warnings: dict[str, str] = {}  # What is amiss and stops no job, by duty.

    async def load(self) -> None:
        self.memo = next(iter(await self.world.store.documents(Memo, self.id)), self.memo)

    def connect(self, installation: Installation, github: GitHub) -> None:
        self.installation, self.github = installation, github
        if self.memo.api_url != installation.api_url:  # Its ids mean nothing on another server.
            self.memo = Memo(id=self.id, api_url=installation.api_url)

    async def remember(self, **changes: object) -> None:
        """Returns once the changes are stored."""
        if (memo := self.memo.model_copy(update=changes)) != self.memo:
            self.memo, stored = memo, trio.Event()
            self.actor.commit([memo], then=Remembered(stored))
            await stored.wait()

    def warn(self, duty: str, warning: str) -> None:
        """An empty one clears the last."""
        if warning != self.warnings.get(duty, ""):
            others = {key: it for key, it in self.warnings.items() if key != duty}
            self.warnings = others | ({duty: warning} if warning else {})
            self.changed()
