"""One pool's scale set: it is made, listened to, kept like its pool, and deleted after it.

A set that has another session is someone else's, and is not changed.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import count

import trio

from actors.installation.desk import Desk, HeldSet
from actors.installation.groups import DEFAULT, Groups
from actors.installation.set_load import SetLoad
from actors.model.job import Job
from actors.model.pool import Pool
from actors.model.ports.github import GitHubError, Rejected, Unavailable
from actors.model.ports.scale_sets import ScaleSet, SetJob, SetSession, SetSpec, Statistics
from actors.pool.messages import Assigned
from actors.runtime import now

FULL_BATCH = 50  # More messages follow one of this size, and its statistics count them already.
FIRST_RETRY, LONGEST_RETRY = 1.0, 30.0
SHORTEST_POLL = 1.0
FAILURES_TO_REPORT = 3
PARTING = 2.0
PATIENCE = 30.0  # How long a runner waits for its set.


class Listener:
    def __init__(
        self,
        desk: Desk,
        groups: Groups,
        pool_id: str,
        ids: "count[int]",
        heard: Callable[[tuple[SetJob, ...], list[Job]], None],
    ) -> None:
        """`heard` gets each batch's messages, and what they changed of `load`."""
        self._desk, self._groups, self._id, self._heard = desk, groups, pool_id, heard
        self.pool: Pool | None = None  # None: the set is to go.
        self.load = SetLoad(ids)
        self.error = ""
        self.heard_at: float | None = None
        self._failure: GitHubError = Unavailable("The pool's scale set is not ready yet.")
        self._statistics = Statistics()
        self._session: SetSession | None = None
        self._stale = False  # The set or the client has changed since the session began.
        self._group, self._set_id = DEFAULT, 0
        self._ready = trio.Event()
        self._waiting = trio.CancelScope()

    def configure(self, pool: Pool | None, afresh: bool) -> None:
        old, self.pool = self.pool, pool
        self._stale |= afresh or not (old and pool) or _terms(old) != _terms(pool)
        if self._stale or (old and pool and old.max_runners != pool.max_runners):
            self._waiting.cancel()

    def regroup(self) -> None:
        if self._groups.known(self._id) != self._group:
            self.configure(self.pool, afresh=True)

    def restate(self, jobs: tuple[SetJob, ...] = ()) -> None:
        moves = tuple((it.runner_name, it.step == "completed") for it in jobs if it.runner_name)
        assigned = Assigned(self._statistics, self.load.oldest_queued_at, moves)
        pool = self._desk.world.snapshot.pools.get(self._id)
        if pool and pool.installation == self._desk.id:  # Or it listens to another set by now.
            self._desk.world.tell(self._id, assigned)

    async def set_id(self) -> int:
        with trio.move_on_after(PATIENCE):
            await self._ready.wait()
        if self._ready.is_set():
            return self._set_id
        raise self._failure.with_traceback(None)

    async def run(self) -> None:
        """Returns when the set has been deleted."""
        failures = 0
        try:
            while self.pool or self._id in self._desk.memo.sets:
                try:
                    await self._step()
                    failures = 0
                    self._report("")
                except GitHubError as error:
                    failures += 1
                    self._failed(error, failures)
                    wait = min(FIRST_RETRY * 2 ** min(failures - 1, 10), LONGEST_RETRY)
                    with trio.move_on_after(wait) as self._waiting:
                        await trio.sleep_forever()
        finally:
            if self._session:
                with trio.move_on_after(PARTING, shield=True), suppress(GitHubError):
                    await self._desk.github.sets.close(self._set_id, self._session.id)

    async def _step(self) -> None:
        if not (pool := self.pool):
            await self._delete()
        elif self._stale or not self._session:
            await self._open(pool)
        else:
            await self._listen(pool, self._session)

    async def _open(self, pool: Pool) -> None:
        self._stale, self._session = False, None
        group = self._group = await self._groups.of(self._id)
        sets = self._desk.github.sets
        group_id = group.id if group.default else await sets.group_id(group.name)
        spec = SetSpec(pool.name, pool.set_labels, group_id)
        if not (found := await self._reclaim() or await sets.find(spec)):
            await self._hold(HeldSet(name=spec.name, group_id=group_id))
            found = await sets.create(spec)
        session = await sets.open(found.id, self._desk.id)
        await self._hold(HeldSet(set_id=found.id, session=session.id))
        if found.spec != spec:
            found = await sets.update(found.id, spec)
        dropped = ", ".join(sorted(spec.labels - found.spec.labels))
        warning = (
            f"GitHub dropped {dropped} from the scale set {pool.name}: ask for it by its name."
        )
        self._desk.warn(self._id, warning if dropped else "")
        self._session, self._set_id = session, found.id
        self._ready.set()
        self._take(pool, session.statistics, ())

    async def _listen(self, pool: Pool, session: SetSession) -> None:
        batch, began = None, now()
        with trio.CancelScope() as self._waiting:
            if not (batch := await session.next(pool.max_runners)):
                self.heard_at = now()
                self._desk.changed()
                await trio.sleep(max(began + SHORTEST_POLL - now(), 0))
        if batch:
            self._take(pool, batch.statistics or self._statistics, batch.jobs)
            if offered := [it.request_id for it in batch.jobs if it.step == "offered"]:
                await session.acquire(offered)
            await session.acknowledge(batch)

    async def _delete(self) -> None:
        """GitHub refuses while a runner of the set has a job, and it is tried again."""
        self._forget()
        if found := await self._reclaim():
            await self._desk.github.sets.delete(found.id)
        await self._hold(None)
        self._desk.warn(self._id, "")

    async def _reclaim(self) -> ScaleSet | None:
        """The set that this controller had, with its last session closed."""
        if not (held := self._desk.memo.sets.get(self._id)):
            return None
        sets = self._desk.github.sets
        if held.set_id is None:
            return await sets.find(SetSpec(held.name, frozenset(), held.group_id))
        if (found := await sets.get(held.set_id)) and held.session:
            await sets.close(found.id, held.session)
            await self._hold(HeldSet(set_id=found.id))
        return found

    def _take(self, pool: Pool, statistics: Statistics, jobs: tuple[SetJob, ...]) -> None:
        self._statistics, self.heard_at = statistics, now()
        changed = self.load.hear(pool, jobs, now())
        if len(jobs) < FULL_BATCH:
            changed += self.load.square(pool, statistics, now())
        self.restate(jobs)
        self._heard(jobs, changed)

    def _forget(self) -> None:
        """Without a session, what was last heard is no demand."""
        self._session, self._statistics, self.heard_at = None, Statistics(), None
        if self._ready.is_set():
            self._ready = trio.Event()
        self.restate()

    def _failed(self, error: GitHubError, failures: int) -> None:
        self._failure, refused = error, isinstance(error, Rejected)
        had_session = bool(self._session)
        if refused:
            self._forget()
        if (refused and not had_session) or failures >= FAILURES_TO_REPORT:
            self._report(str(error))

    def _report(self, error: str) -> None:
        if error != self.error:
            self.error = error
            self._desk.changed()

    async def _hold(self, held: HeldSet | None) -> None:
        others = {id: it for id, it in self._desk.memo.sets.items() if id != self._id}
        await self._desk.remember(sets=others | ({self._id: held} if held else {}))


def _terms(pool: Pool) -> object:
    return pool.name, pool.set_labels, pool.runner_group
