"""The one thread that writes. It takes all that is waiting, commits it, and then runs queries.

A query that goes through it therefore sees every commit that was asked for earlier. On a shared
database each transaction that writes begins at the fence, so a deposed leader's writes fail.
"""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Generic, TypeVar

import structlog
import trio
from sqlalchemy import Connection, select
from sqlalchemy.exc import OperationalError

from zoomies.store.database import Database, Outage, cause_of
from zoomies.store.group import Change, GroupWriter
from zoomies.store.tables import controller, documents

T = TypeVar("T")
PROBE_EVERY = 0.5
PROBE_BYTES = 256 << 10  # So that a few free bytes do not count as room.

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Commit(Change):
    done: Callable[[Exception | None], None]


class _Query(Generic[T]):
    result: T

    def __init__(self, work: Callable[[Connection], T], writes: bool) -> None:
        self.work = work
        self.writes = writes
        self.failure: Exception | None = None
        self.finished = trio.Event()

    def done(self, failure: Exception | None) -> None:
        self.failure = failure
        self.finished.set()


Request = Commit | _Query[Any]


class Writer:
    def __init__(
        self, database: Database, connection: Connection, group: GroupWriter, epoch: int
    ) -> None:
        self.trouble = ""  # Why nothing can be written, for as long as that lasts.
        self._database = database
        self._connection = connection
        self._group = group
        # The row stays locked until the commit, so a new leader's epoch comes before it or after.
        self._fence = select(controller.c.epoch).filter_by(epoch=epoch).with_for_update(read=True)
        self._probe_at = 0.0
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

    async def run(self, work: Callable[[Connection], T], writes: bool = True) -> T:
        """Runs `work` in a transaction of its own."""
        query = _Query(work, writes)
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
            turns = [self._next_turn()]
            while not self._queue.empty():
                turns.append(self._queue.get())
            last = not turns[-1]
            if commits := [it for turn in turns for it in turn if isinstance(it, Commit)]:
                self._trio.run_sync_soon(_answer, commits, self._commit(commits))
            if queries := [it for turn in turns for it in turn if isinstance(it, _Query)]:
                self._trio.run_sync_soon(_answer, queries, [*map(self._query, queries)])
        self._trio.run_sync_soon(self._ended.set)

    def _next_turn(self) -> list[Request]:
        while self.trouble and self._database.held:
            if time.monotonic() >= self._probe_at:
                self._probe()
            with suppress(Empty):
                return self._queue.get(timeout=PROBE_EVERY)
        return self._queue.get()

    def _probe(self) -> None:
        def write_and_delete(connection: Connection) -> None:
            row = {"kind": "probe", "id": "", "sealed": False, "body": os.urandom(PROBE_BYTES)}
            connection.execute(documents.insert(), row)
            connection.execute(documents.delete().filter_by(kind="probe"))

        self._probe_at = time.monotonic() + PROBE_EVERY
        with suppress(Exception):
            self._transact(write_and_delete)
            self.trouble = ""
            log.info("the database can be written again")

    def _commit(self, commits: list[Commit]) -> list[Exception | None]:
        try:
            self._transact(lambda it: self._group.write(it, commits))
        except (OperationalError, Outage) as failure:
            # A full disk or a lock is no one commit's fault, and would only be waited for again.
            if not self.trouble:
                self.trouble, self._probe_at = cause_of(failure), time.monotonic() + PROBE_EVERY
                log.error("the database cannot be written", cause=self.trouble)
            return [failure] * len(commits)
        except Exception as failure:
            if len(commits) == 1:
                return [failure]
            half = len(commits) // 2
            return self._commit(commits[:half]) + self._commit(commits[half:])
        return [None] * len(commits)

    def _query(self, query: _Query[Any]) -> Exception | None:
        try:
            query.result = self._transact(query.work, query.writes)
        except Exception as failure:
            return failure
        return None

    def _transact(self, work: Callable[[Connection], T], writes: bool = True) -> T:
        connection, deposed = self._connection, False
        try:
            with connection.begin():
                if writes and self._database.shared and not connection.scalar(self._fence):
                    deposed = True
                    raise Outage("another controller leads now")
                return work(connection)
        finally:
            # A commit may yet land from the lost session. Only a new epoch waits for it.
            if deposed or connection.invalidated:
                self._database.let_go()


def _answer(requests: Sequence[Request], outcomes: list[Exception | None]) -> None:
    for request, outcome in zip(requests, outcomes, strict=True):
        try:
            request.done(outcome)
        except Exception:  # One that escaped here would end Trio itself.
            log.exception("a commit's callback failed")
