"""Open pages redraw one at a time, with a rest before each.

They are drawn on the loop that starts runners, so however many are open, a start waits for one.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio
from trio.lowlevel import RunVar

REST = 0.02  # Time for a start that the last page held up to go all the way.

_turn = RunVar[trio.Lock | None]("whose turn it is to redraw", default=None)


@asynccontextmanager
async def in_turn() -> AsyncIterator[None]:
    _turn.set(turn := _turn.get() or trio.Lock())
    async with turn:
        await trio.sleep(REST)
        yield
