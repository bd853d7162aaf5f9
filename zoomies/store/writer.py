"""The one thread that writes. It takes all that is waiting, commits it, and then runs queries.

A query that goes through it therefore sees every commit that was asked for earlier.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread
from typing import Any, Generic, TypeVar

import structlog
import trio
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from zoomies.store.group import Change, GroupWriter

T = TypeVar("T")
log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Commit(Change):
    done: Callable[[Exception | None], None]


class _Query(Generic[T]):
    result: T

    def __init__(self, work: Callable[[Connection], T]) -> None:
        self.work = work
        self.failure: Exception | None = None
        self.finished = trio.Event()

    def done(self, failure: Exception | None) -> None:
        self.failure = failure
        self.finished.set()


Request = Commit | _Query[Any]


class Writer:
    def __init__(self, connection: Connection, group: GroupWriter) -> None:
        self._connection = connection
        self._group = group
        self._trio = trio.lowlevel.current_trio_token()
        self._asked: list[Request] = []
        self._queue: SimpleQueue[list[Request]] = SimpleQueue()  # An empty list ends the thread.
        self._closed = False
        self._ended = trio.Event()
        Thread(target=self._serve, name="store writer", daemon=True).start()

    def ask(self, request: Request) -> None:
        if self._closed:
            request.done(trio.ClosedResourceError("the store is closed"))
            return
        if not self._asked:  # The rest of this turn of the event loop joins the same group.
            self._trio.run_sync_soon(self._hand_over)
        self._asked.append(request)

    async def run(self, work: Callable[[Connection], T]) -> T:
        """Runs `work` in a transaction of its own."""
        query = _Query(work)
        self.ask(query)
        await query.finished.wait()
        if query.failure:
            raise query.failure
        return query.result

    async def close(self) -> None:
        """Finishes all that was asked for, even when cancelled."""
        self._closed = True
        self._hand_over()
        self._queue.put([])
        with trio.CancelScope(shield=True):
            await self._ended.wait()

    def _hand_over(self) -> None:
        if self._asked:
            self._queue.put(self._asked)
            self._asked = []

    def _serve(self) -> None:
        last = False
        while not last:
            turns = [self._queue.get()]
            while not self._queue.empty():
                turns.append(self._queue.get())
            last = not turns[-1]
            if commits := [it for turn in turns for it in turn if isinstance(it, Commit)]:
                self._trio.run_sync_soon(_answer, commits, self._commit(commits))
            if queries := [it for turn in turns for it in turn if isinstance(it, _Query)]:
                self._trio.run_sync_soon(_answer, queries, [*map(self._query, queries)])
        self._trio.run_sync_soon(self._ended.set)

    def _commit(self, commits: list[Commit]) -> list[Exception | None]:
        try:
            self._group.write(self._connection, commits)
        except Exception as failure:
            # A full disk or a lock is no one commit's fault, and would only be waited for again.
            if len(commits) == 1 or isinstance(failure, OperationalError):
                return [failure] * len(commits)
            half = len(commits) // 2
            return self._commit(commits[:half]) + self._commit(commits[half:])
        return [None] * len(commits)

    def _query(self, query: _Query[Any]) -> Exception | None:
        try:
            with self._connection.begin():
                query.result = query.work(self._connection)
        except Exception as failure:
            return failure
        return None


def _answer(requests: Sequence[Request], outcomes: list[Exception | None]) -> None:
    for request, outcome in zip(requests, outcomes, strict=True):
        try:
            request.done(outcome)
        except Exception:  # One that escaped here would end Trio itself.
            log.exception("a commit's callback failed")
