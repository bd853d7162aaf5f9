"""A repository's past jobs, for a trace. GitHub lists jobs by run, and 1,000 runs to a search."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

import trio

from actors.model.installation import Installation
from actors.model.job import JobNews
from actors.model.ports.github import Need, Pacer, Unavailable
from transport.github.credentials import credentials_of
from transport.github.exchange import Exchange
from transport.github.messages import Send
from transport.github.rest import LIST_JOBS, LIST_RUNS, RUNS, jobs_of
from transport.github.session import PER_PAGE, Missing, Session

T = TypeVar("T")
READERS = 4  # More would pass GitHub's limit on calls a minute.
RETRY_WAITS = (1, 4, 15)
# Someone is waiting for these, so they are not rationed as polls are.
_RUNS, _JOBS = (
    replace(it, call=replace(it.call, need=Need.STEER)) for it in (LIST_RUNS, LIST_JOBS)
)


class History:
    def __init__(self, repository: Installation, pacer: Pacer, send: Send) -> None:
        exchange = Exchange(pacer, send)
        credentials = credentials_of(repository, "/repos/{owner}/{repo}", exchange)
        self._session = Session(repository.api_url, exchange, credentials)
        self._name = repository.target

    async def runs(self, first: int, last: int) -> list[int]:
        """Those created from one Unix second to another, both included."""
        query = f"created={_stamp(first)}..{_stamp(last)}&exclude_pull_requests=true"
        path = f"/repos/{self._name}/actions/runs?{query}&per_page={PER_PAGE}"
        runs = await _persist(partial(self._session.read, _RUNS, path, RUNS))
        if not runs.truncated or first == last:
            return list(runs.ids)
        middle = (first + last) // 2
        return await self.runs(first, middle) + await self.runs(middle + 1, last)

    async def jobs(self, run_ids: list[int], on_run: Callable[[], None]) -> list[JobNews]:
        """Of every attempt, since each attempt took runners."""
        found: list[JobNews] = []

        async def read(ids: Iterator[int]) -> None:
            for id in ids:
                found.extend(await self._jobs_of(id))
                on_run()

        ids = iter(run_ids)
        async with trio.open_nursery() as readers:
            for _ in range(READERS):
                readers.start_soon(read, ids)
        return found

    async def _jobs_of(self, run_id: int) -> tuple[JobNews, ...]:
        path = f"/repos/{self._name}/actions/runs/{run_id}/jobs?filter=all&per_page={PER_PAGE}"
        try:
            reading = jobs_of(self._name, False)
            return await _persist(partial(self._session.read, _JOBS, path, reading))
        except Missing:  # It was deleted after it was listed.
            return ()


async def _persist(attempt: Callable[[], Awaitable[T]]) -> T:
    for wait in RETRY_WAITS:
        try:
            return await attempt()
        except Unavailable:
            await trio.sleep(wait)
    return await attempt()


def _stamp(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
