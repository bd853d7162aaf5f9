"""What an installation does beside hearing of jobs: the children that it keeps, and their news."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count

from actors.installation.catching_up import catch_up
from actors.installation.checkup import Checkup
from actors.installation.desk import Desk
from actors.installation.groups import Groups
from actors.installation.listener import Listener
from actors.model.job import Job
from actors.model.ports.administration import Want
from actors.model.ports.github import GitHubError, Rejected
from actors.model.ports.scale_sets import SetJob


class Duties:
    def __init__(
        self,
        desk: Desk,
        probed: Callable[[GitHubError | None, bool], None],
        heard: Callable[[tuple[SetJob, ...], list[Job]], None],
    ) -> None:
        self._desk, self._probed, self._heard = desk, probed, heard
        self.groups = Groups(desk)
        self.checkup = Checkup(desk, self.groups, self._checked)
        self.listeners: dict[str, Listener] = {}  # By pool.
        self._set_labels: dict[str, frozenset[str]] = {}
        self._ids = count(1)

    def start(self, heard_until: float) -> None:
        """`heard_until` is when the last news of a job was stored."""
        desk = self._desk
        desk.actor.spawn(self.checkup.run)
        desk.actor.spawn(catch_up, desk, heard_until)

    def configure(self, new_client: bool) -> None:
        desk, snapshot = self._desk, self._desk.world.snapshot
        pools = [it for it in snapshot.pools.values() if it.installation == desk.id]
        wants: list[Want] = ["runners"]
        wants.append("reruns" if any(it.reruns(snapshot.settings) for it in pools) else "jobs")
        if any(it.installation == desk.id for it in snapshot.routes.values()):
            wants.append("variables")
        if self.groups.configure(pools) or new_client or tuple(wants) != self.checkup.wants:
            self.checkup.wants = tuple(wants)
            self.checkup.soon()
        served = {it.id: it for it in pools if it.scale_set and it.active}
        self._set_labels = {id: it.set_labels for id, it in served.items()}
        for pool_id in {**desk.memo.sets, **self.listeners, **served}:
            if pool_id not in self.listeners:
                self.listeners[pool_id] = Listener(
                    desk, self.groups, pool_id, self._ids, self._heard
                )
                desk.actor.spawn(self._listen, pool_id)
            self.listeners[pool_id].configure(served.get(pool_id), new_client)

    @property
    def heard_at(self) -> dict[str, float | None]:
        """When each label's scale set last answered."""
        sets = self._set_labels.items()
        return {label: self.listeners[id].heard_at for id, labels in sets for label in labels}

    def is_a_sets(self, job: Job) -> bool:
        """Whether it counts through a scale set's messages, and so not through the ledger."""
        sets = self._set_labels.values()
        return bool(sets) and any(it.issuperset(map(str.lower, job.labels)) for it in sets)

    def load(self, ledger: Iterable[Job]) -> Iterator[Job]:
        """Each job once, for routes."""
        yield from (job for job in ledger if not self.is_a_sets(job))
        for pool_id in self._set_labels:
            yield from self.listeners[pool_id].load.jobs

    async def set_id(self, pool_id: str) -> int:
        if not (listener := self.listeners.get(pool_id)):
            raise Rejected(404, "The pool no longer has a scale set.")
        return await listener.set_id()

    async def _listen(self, pool_id: str) -> None:
        await self.listeners[pool_id].run()
        del self.listeners[pool_id]
        self._desk.changed()

    def _checked(self, error: GitHubError | None, mended: bool) -> None:
        for listener in self.listeners.values():
            listener.regroup()
        self._probed(error, mended)
