"""An actor, and the address that outlives it.

An actor handles one message at a time and never waits. Whatever takes time is a child task or a
deadline, and comes back as a message. Those messages carry the incarnation that asked for them,
so a restarted actor never hears answers to its predecessor's questions.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple, dataclass_transform

import trio

if TYPE_CHECKING:
    from actors.runtime.stage import Stage

T = TypeVar("T")
Args = TypeVarTuple("Args")
ANY_INCARNATION = 0


@dataclass_transform(frozen_default=True)
def message(cls: type[T]) -> type[T]:
    return dataclass(frozen=True, slots=True)(cls)


class Address:
    """A mailbox. It keeps mail while its actor is down, and delivers in the order told."""

    __slots__ = ("actor", "closed", "due", "incarnation", "mail", "name", "scope", "stage")

    def __init__(self, stage: Stage, name: str) -> None:
        self.stage = stage
        self.name = name
        self.mail: deque[tuple[int, object]] = deque()
        self.actor: Actor | None = None
        self.incarnation = 0
        self.scope = trio.CancelScope()
        self.due = False
        self.closed = False

    def tell(self, message: object, incarnation: int = ANY_INCARNATION) -> None:
        if not self.closed:
            self.mail.append((incarnation, message))
            if not self.due:
                self.stage.wake(self)

    def crash(self, error: Exception) -> None:
        """Ends the present incarnation, as if it had raised. Its supervisor starts another."""
        if self.actor:
            self.stage.crashed(self, error)

    def close(self) -> None:
        """Ends the actor for good."""
        self.closed = True
        self.actor = None
        self.mail.clear()
        self.scope.cancel()


class Actor:
    address: Address
    incarnation: int
    _nursery: trio.Nursery
    deadlines: dict[Hashable, float]  # When each message is due.
    alarms: dict[Hashable, float]  # When the stage will next look at it, which may be sooner.

    def attach(self, address: Address, nursery: trio.Nursery) -> None:
        self.address = address
        self.incarnation = address.incarnation
        self._nursery = nursery
        self.deadlines = {}
        self.alarms = {}

    async def load(self) -> None:
        """Reads what earlier incarnations stored. Mail waits until this returns."""

    def start(self) -> None:
        """Runs once, after `load` and before the first message."""

    def receive(self, message: object) -> None:
        raise NotImplementedError

    def settle(self) -> None:
        """Runs whenever the mailbox has emptied, so that a burst of changes costs one decision."""

    def at(self, when: float, message: Hashable) -> None:
        """Delivers `message` at `when`, in place of any earlier deadline for an equal message."""
        self.deadlines[message] = when
        if when < self.alarms.get(message, float("inf")):
            self.address.stage.set_alarm(self, message, when)

    def cancel(self, message: Hashable) -> None:
        self.deadlines.pop(message, None)

    def post(self, message: object) -> None:
        """Tells this incarnation, and no later one."""
        self.address.tell(message, self.incarnation)

    def spawn(self, work: Callable[[*Args], Awaitable[object]], *args: *Args) -> None:
        """Runs `work` as a child. What it returns is posted; what it raises is a crash."""

        async def child() -> None:
            if (result := await work(*args)) is not None:
                self.post(result)

        self._nursery.start_soon(child, name=work)

    def fail(self, error: Exception) -> None:
        if self.address.actor is self:
            self.address.crash(error)
