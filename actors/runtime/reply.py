"""Asking: how the outside, and only the outside, waits for an actor."""

from collections.abc import Callable
from typing import Generic, TypeVar, cast

import trio

from actors.runtime.actor import Address

T = TypeVar("T")
PATIENCE = 8.0  # Under the ten seconds that GitHub gives a webhook.


class Unanswered(Exception):
    """The actor crashed or stalled, so what was asked may or may not have happened."""


class Reply(Generic[T]):
    __slots__ = ("_error", "_given", "_value")

    def __init__(self) -> None:
        self._given = trio.Event()
        self._value: T | None = None
        self._error: Exception | None = None

    def give(self, value: T) -> None:
        self._value = value
        self._given.set()

    def refuse(self, error: Exception) -> None:
        self._error = error
        self._given.set()

    async def wait(self, patience: float = PATIENCE) -> T:
        with trio.move_on_after(patience):
            await self._given.wait()
        if not self._given.is_set():
            raise Unanswered
        if self._error:
            raise self._error
        return cast(T, self._value)


async def ask(address: Address, question: Callable[[Reply[T]], object]) -> T:
    reply = Reply[T]()
    address.tell(question(reply))
    return await reply.wait()
