"""A container's log, as lines."""

import contextlib
import math
from collections.abc import Callable

import trio

from actors.model.ports.machine import EngineError
from transport.engine.client import Client, Refused
from transport.engine.lines import Lines

LAST_WORDS = 5.0  # How far apart a container and its log may end.
MOST_LINES = 50_000


async def last_lines(client: Client, container: str, last: int | None) -> list[str]:
    tail = MOST_LINES if last is None else last
    pieces = await client.find(
        "read a container's log",
        lambda it: it.containers.container(container).log(stdout=True, stderr=True, tail=tail),
    )
    found: list[str] = []
    with contextlib.closing(Lines(found.append)) as lines:
        lines.feed("".join(pieces or ()))
    return found


async def relay(client: Client, container: str, on_line: Callable[[str], None]) -> None:
    """Feeds each line once, and returns when the container or its log has ended."""
    told, failure = 0, None

    def tell(line: str) -> None:
        nonlocal told
        told += 1
        on_line(line)

    async def wait(following: trio.CancelScope) -> None:
        with contextlib.suppress(EngineError):  # The caller's inspection has the last word.
            await client.call(
                "wait for the runner",
                lambda it: it.containers.container(container).wait(),
                math.inf,
            )
            following.relative_deadline = LAST_WORDS

    async with trio.open_nursery() as nursery:
        nursery.start_soon(wait, nursery.cancel_scope)
        try:
            await client.stream(
                "follow the runner's log",
                lambda it: it.containers.container(container).log(
                    stdout=True, stderr=True, follow=True
                ),
                Lines(tell).feed,
            )
        except Refused:
            pass  # It is being removed.
        except EngineError as error:
            failure = error
        nursery.cancel_scope.relative_deadline = 0 if failure else LAST_WORDS
    if failure:
        raise failure
    # A followed log can end short of the last lines, which say why a runner ended.
    with contextlib.suppress(Refused):
        whole = await last_lines(client, container, None)
        for line in whole[told:] if len(whole) < MOST_LINES else ():
            on_line(line)
