"""The store of the simulator and of actors' tests: in memory, with no threads.

It forgets what no actor reads back (events, closed runners, old jobs), so memory stays flat.
"""

import heapq
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import trio

from actors.model.event import Event
from actors.model.job import Job
from actors.model.ports.store import D, Document, Record
from actors.model.runner import Runner

COMPLETED_KEPT = 20_000


@dataclass(frozen=True, slots=True)
class _Commit:
    put: Sequence[Record]
    delete: Sequence[Document]
    done: Callable[[Exception | None], None]
    failure: Exception | None


class MemoryStore:
    """With no delay a commit is durable, and `done` is called, at once. With one, start `run`."""

    def __init__(
        self, delay: float = 0.0, on_commit: Callable[[Sequence[Record]], None] | None = None
    ) -> None:
        self.delay = delay
        self.on_commit = on_commit  # Sees what each commit puts, once that is durable.
        self.failure: Callable[[], Exception | None] = lambda: None  # Asked for each commit.
        self._failures: deque[Exception] = deque()
        # Each with the time at which it is due. An event is a read, waiting for its turn.
        self._waiting: deque[tuple[float, _Commit | trio.Event]] = deque()
        self._asked = trio.Event()
        self._documents: defaultdict[str, dict[str, Document]] = defaultdict(dict)
        self._runners: dict[str, Runner] = {}
        self._runners_of: defaultdict[tuple[str, str], dict[str, Runner]] = defaultdict(dict)
        self._open_jobs: dict[int, Job] = {}
        self._completed: OrderedDict[int, Job] = OrderedDict()

    def commit(
        self,
        put: Sequence[Record],
        delete: Sequence[Document],
        done: Callable[[Exception | None], None],
    ) -> None:
        failure = self._failures.popleft() if self._failures else self.failure()
        commit = _Commit(tuple(put), tuple(delete), done, failure)
        if self.delay or self._waiting:
            self._waiting.append((trio.current_time() + self.delay, commit))
            self._asked.set()
        else:
            self._apply(commit)

    async def run(self) -> None:
        """Makes each commit durable when its delay is over."""
        while True:
            if not self._waiting:
                self._asked = trio.Event()
                await self._asked.wait()
                continue
            due, _ = self._waiting[0]
            await trio.sleep_until(due)
            while self._waiting and self._waiting[0][0] <= due:
                _, request = self._waiting.popleft()
                if isinstance(request, _Commit):
                    self._apply(request)
                else:
                    request.set()

    def fail_next(self, failure: Exception | None = None) -> None:
        """The next commit to be asked for writes nothing, and is told so."""
        self._failures.append(failure or OSError("the disk is full"))

    def crash(self) -> None:
        """Loses the commits that are not durable yet. Their `done` is never called."""
        for _, request in self._waiting:
            if isinstance(request, trio.Event):
                request.set()
        self._waiting.clear()

    @property
    def runner_rows(self) -> Mapping[str, Runner]:
        """The open rows that are durable now, for those who watch from outside."""
        return self._runners

    @property
    def job_rows(self) -> Mapping[int, Job]:
        """Likewise, of the jobs that have not completed."""
        return self._open_jobs

    def stored(self, kind: type[D], id: str) -> D | None:
        return cast("D | None", self._documents[kind.__name__].get(id))

    async def documents(self, kind: type[D], id: str | None = None) -> list[D]:
        await self._caught_up()
        stored = cast(dict[str, D], self._documents[kind.__name__])
        return [stored[it] for it in (sorted(stored) if id is None else [id]) if it in stored]

    async def open_runners(
        self,
        *,
        pool_id: str | None = None,
        host_id: str | None = None,
        installation_id: str | None = None,
    ) -> list[Runner]:
        await self._caught_up()
        among = self._runners
        if host_id is not None:
            among = self._runners_of.get(("host", host_id), {})
        elif pool_id is not None:
            among = self._runners_of.get(("pool", pool_id), {})
        found = (it for it in among.values() if _belongs(it, installation_id, pool_id))
        return sorted(found, key=lambda it: (it.created_at, it.id))

    async def open_jobs(self, installation_id: str) -> list[Job]:
        await self._caught_up()
        found = (it for it in self._open_jobs.values() if it.installation_id == installation_id)
        return sorted(found, key=lambda it: (it.queued_at, it.id))

    async def completed_jobs(
        self, limit: int, *, installation_id: str | None = None, pool_id: str | None = None
    ) -> list[Job]:
        await self._caught_up()
        found = (
            it
            for it in reversed(self._completed.values())
            if _belongs(it, installation_id, pool_id)
        )
        return heapq.nlargest(limit, found, key=_completion)[::-1]

    async def _caught_up(self) -> None:
        turn = trio.Event()
        if self._waiting:
            self._waiting.append((self._waiting[-1][0], turn))
        else:
            turn.set()
        await turn.wait()

    def _apply(self, commit: _Commit) -> None:
        if commit.failure is None:
            for record in commit.put:
                if isinstance(record, Runner):
                    self._put_runner(record)
                elif isinstance(record, Job):
                    self._put_job(record)
                elif not isinstance(record, Event):
                    self._documents[type(record).__name__][vars(record)["id"]] = record
            for document in commit.delete:
                self._documents[type(document).__name__].pop(vars(document)["id"], None)
            if self.on_commit:
                self.on_commit(commit.put)
        commit.done(commit.failure)

    def _put_runner(self, runner: Runner) -> None:
        if old := self._runners.pop(runner.id, None):
            del self._runners_of["host", old.host_id][old.id]
            del self._runners_of["pool", old.pool_id][old.id]
        if runner.open:
            self._runners[runner.id] = runner
            self._runners_of["host", runner.host_id][runner.id] = runner
            self._runners_of["pool", runner.pool_id][runner.id] = runner

    def _put_job(self, job: Job) -> None:
        if job.status == "completed":
            self._open_jobs.pop(job.id, None)
            self._completed[job.id] = job
            if len(self._completed) > COMPLETED_KEPT:
                self._completed.popitem(last=False)
        elif job.id not in self._completed:
            self._open_jobs[job.id] = job


def _belongs(record: Job | Runner, installation_id: str | None, pool_id: str | None) -> bool:
    return installation_id in (None, record.installation_id) and pool_id in (None, record.pool_id)


def _completion(job: Job) -> tuple[float, int]:
    return job.queued_at if job.completed_at is None else job.completed_at, job.id
