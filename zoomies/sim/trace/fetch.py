"""Pulls a repository's history from GitHub, within its rate limits."""

from collections.abc import Callable
from itertools import count

import trio

from actors.installation.budget import Budget
from actors.model.errors import Refused
from actors.model.installation import Installation
from actors.model.job import JobNews
from actors.model.ports.github import GitHubError
from actors.runtime import first_cause, now
from transport.github.history import READERS, History
from transport.github.messages import Send


async def fetch(
    repository: Installation,
    since: float,
    send: Send,
    on_progress: Callable[[int, int], None],
    on_limit: Callable[[float], None],
) -> list[JobNews]:
    """`on_progress` gets the runs read and their total, and `on_limit` the seconds of a wait."""
    waited_for, done = 0.0, count(1)

    async def release(when: float) -> None:
        await trio.sleep(max(when - now(), 0))
        budget.release()

    def wake_at(when: float) -> None:
        nonlocal waited_for
        if when == budget.limited_until and when > waited_for + 1:
            waited_for = when
            on_limit(when - now())
        nursery.start_soon(release, when)

    budget = Budget(READERS, wake_at)
    history = History(repository, budget, send)
    try:
        async with trio.open_nursery() as nursery:
            runs = await history.runs(max(int(now() - since), 0), int(now()))
            jobs = await history.jobs(runs, lambda: on_progress(next(done), len(runs)))
            nursery.cancel_scope.cancel()
    except* GitHubError as errors:
        raise Refused("github", str(first_cause(errors))) from None
    return jobs
