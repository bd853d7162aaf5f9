"""Tells a watcher what to read again. Nothing is queued for it, so a slow one costs nothing."""

from collections.abc import AsyncIterator
from typing import Literal

import trio

from zoomies.api.caller import Caller, needs

Topic = Literal["config", "work", "hosts"]
AT_MOST_EVERY = 1.0
AT_LEAST_EVERY = 15.0  # So that proxies keep the connection.


@needs("viewer")
async def changes(caller: Caller) -> AsyncIterator[set[Topic]]:
    """Starts with every topic. A quiet while gives an empty set. Ends when the credential does."""
    told: dict[Topic, object] = {}
    told_at = trio.current_time()
    while caller.stands:
        board = caller.board
        marks: dict[Topic, object] = {
            "config": caller.snapshot.version,
            "work": (caller.listings.version, dict(board.pools), dict(board.installations)),
            "hosts": dict(board.hosts),
        }
        changed = {topic for topic, mark in marks.items() if told.get(topic) != mark}
        if changed or trio.current_time() - told_at >= AT_LEAST_EVERY:
            told, told_at = marks, trio.current_time()
            yield changed
        await trio.sleep(AT_MOST_EVERY)
