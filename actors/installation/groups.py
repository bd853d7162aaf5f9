"""Runner groups: the one that the controller keeps, and those that pools name.

A pool whose group cannot be had uses Default, and says so. A group that someone else made is never
changed.
"""

import trio

from actors.installation.desk import Desk
from actors.model.pool import Pool
from actors.model.ports.administration import Group
from actors.model.ports.github import GitHubError, Rejected
from actors.pool.messages import Regrouped
from actors.runtime import now

MANAGED = "zoomies"
DEFAULT = Group(1, "", default=True)
PATIENCE = 5.0  # How long runners wait for a group that has not been looked up yet.


def wanted_by(pool: Pool) -> str:
    """Empty is the default group."""
    name = MANAGED if pool.runner_group is None else pool.runner_group
    return "" if name.lower() == "default" else name


class Groups:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.unresolved: dict[str, str] = {}  # Why, by pool.
        self._wanted: dict[str, str] = {}  # By pool.
        self._faults: dict[str, str] = {}  # By name in lower case.
        self._looked = trio.Event()
        self._patient_until = 0.0

    def configure(self, pools: list[Pool]) -> bool:
        """Returns whether some pool's group has to be looked up."""
        organisation = self._desk.installation.is_organisation
        wanted = {it.id: name for it in pools if organisation and (name := wanted_by(it))}
        if wanted == self._wanted:
            return False
        self._wanted = wanted
        self._publish()
        if all(it.lower() in self._desk.memo.groups for it in wanted.values()):
            return False
        if self._looked.is_set():
            self._looked = trio.Event()
        self._patient_until = now() + PATIENCE
        return True

    async def of(self, pool_id: str) -> Group:
        if (name := self._wanted.get(pool_id)) and name.lower() not in self._desk.memo.groups:
            with trio.move_on_after(max(self._patient_until - now(), 0)):
                await self._looked.wait()
        return self.known(pool_id)

    def known(self, pool_id: str) -> Group:
        name = self._wanted.get(pool_id, "")
        id = self._desk.memo.groups.get(name.lower())
        return Group(id, name) if id else DEFAULT

    async def resolve(self) -> None:
        """Raises `Unavailable`, and then goes on with the groups that it knew."""
        desk = self._desk
        if not desk.installation.is_organisation:
            return
        try:
            groups = {it.name.lower(): it for it in await desk.github.admin.groups()}
        except GitHubError as error:
            self._faults = {"": str(error)}
            self._publish()
            if not isinstance(error, Rejected):
                raise
        else:
            self._faults = {}
            if fault := await self._keep_managed(groups):
                self._faults[MANAGED] = fault
            await desk.remember(groups={name: it.id for name, it in groups.items()})
            self._publish()
            for pool_id, name in self._wanted.items():
                if found := groups.get(name.lower()):
                    desk.world.tell(pool_id, Regrouped(found.id))
        self._looked.set()

    async def _keep_managed(self, groups: dict[str, Group]) -> str:
        """Puts the managed group in `groups` if it is fit for use, and else says why not."""
        desk, group = self._desk, groups.pop(MANAGED, None)
        public, admin = desk.installation.allow_public, desk.github.admin
        try:
            if not group:
                await desk.remember(own_group_public=public)  # First, in case the reply is lost.
                group = await admin.create_group(MANAGED, public)
            elif desk.memo.own_group_public not in (None, public):
                group = await admin.open_group(group, public)
                await desk.remember(own_group_public=public)
        except Rejected as error:
            return str(error)
        if group.for_all and group.public == public:
            groups[MANAGED] = group
            return ""
        fault = "admits public repositories" if group.public else "keeps public repositories out"
        return (
            f"The runner group {MANAGED} "
            f"{fault if group.for_all else 'is limited to some repositories or workflows'}, and "
            f"is left as it is. Change it on GitHub to suit the installation, or rename it."
        )

    def _publish(self) -> None:
        known, faults = self._desk.memo.groups, self._faults
        self.unresolved = {
            pool_id: faults.get(name.lower())
            or faults.get("")
            or f"The organisation has no runner group {name}."
            for pool_id, name in self._wanted.items()
            if name.lower() not in known
        }
        self._desk.warn("groups", faults.get(MANAGED, ""))
        self._desk.changed()
