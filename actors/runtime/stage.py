"""The stage delivers mail, keeps deadlines and restarts what fails.

Each incarnation has a nursery for its children, under a supervisor task. Mail is delivered by one
task for all actors: a hop then costs a function call, not a turn of the event loop, and the order
of delivery depends on nothing but the order of telling.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections import deque
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass

import trio

from actors.runtime.actor import ANY_INCARNATION, Actor, Address
from actors.runtime.clock import EARLY, now

FIRST_RESTART = 0.1
LONGEST_RESTART = 10.0
STABLE_AFTER = 60.0
FEWEST_SWEPT = 1024  # A smaller heap of alarms is not worth clearing of cancelled ones.
TURN = 256  # Messages delivered before the event loop gets to run.


@dataclass(frozen=True, slots=True)
class Crash:
    actor: str
    at: float
    error: BaseException


def first_cause(error: BaseException) -> BaseException:
    """What was raised, without the groups that nurseries wrap it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


class Stage:
    def __init__(self, nursery: trio.Nursery, on_crash: Callable[[Crash], None]) -> None:
        self._nursery = nursery
        self._on_crash = on_crash
        self._due: deque[Address] = deque()
        self._alarms: list[tuple[float, int, Actor, Hashable]] = []
        self._order = itertools.count()
        self._most_alarms = FEWEST_SWEPT
        self._asleep: trio.lowlevel.Task | None = None
        self._asleep_until = math.inf

    def supervise(self, name: str, make: Callable[[], Actor]) -> Address:
        """Starts an actor, and another from `make` each time that it fails."""
        address = Address(self, name)
        self._nursery.start_soon(self._supervise, address, make, name=name)
        return address

    def wake(self, address: Address) -> None:
        address.due = True
        self._due.append(address)
        self._rouse()

    def set_alarm(self, actor: Actor, message: Hashable, when: float) -> None:
        actor.alarms[message] = when
        heapq.heappush(self._alarms, (when, next(self._order), actor, message))
        if len(self._alarms) > self._most_alarms:
            self._sweep_alarms()
        if when < self._asleep_until:
            self._rouse()

    def crashed(self, address: Address, error: BaseException) -> None:
        address.actor = None
        address.scope.cancel()
        self._on_crash(Crash(address.name, now(), error))

    def _rouse(self) -> None:
        if self._asleep:
            trio.lowlevel.reschedule(self._asleep)
            self._asleep = None

    def _wake_for_cancel(self, _: object) -> trio.lowlevel.Abort:
        self._asleep = None
        return trio.lowlevel.Abort.SUCCEEDED

    def _sweep_alarms(self) -> None:
        alarms = self._alarms
        for _, _, actor, message in alarms:
            if message not in actor.deadlines:
                actor.alarms.pop(message, None)
        alarms[:] = [it for it in alarms if it[2].alarms.get(it[3]) == it[0]]
        heapq.heapify(alarms)
        self._most_alarms = max(2 * len(alarms), FEWEST_SWEPT)

    async def _supervise(self, address: Address, make: Callable[[], Actor]) -> None:
        wait = 0.0
        while not address.closed:
            born = now()
            try:
                await self._live(address, make)
            except Exception as error:
                self.crashed(address, error)
            if address.closed:
                return
            wait = 0.0 if now() - born > STABLE_AFTER else wait
            wait = min(wait * 2 or FIRST_RESTART, LONGEST_RESTART)
            await trio.sleep(wait)

    async def _live(self, address: Address, make: Callable[[], Actor]) -> None:
        async with trio.open_nursery() as children:
            address.scope = children.cancel_scope
            address.incarnation += 1
            actor = make()
            actor.attach(address, children)
            await actor.load()
            if address.closed:
                return
            address.actor = actor
            try:
                actor.start()
                if not address.due:
                    self.wake(address)
                await trio.sleep_forever()
            finally:
                address.actor = None

    async def run(self) -> None:
        while True:
            self._ring()
            delivered = 0
            while self._due and delivered < TURN:
                delivered += self.deliver(self._due.popleft())
            self._ring()
            if self._due:
                await trio.lowlevel.checkpoint()
                continue
            self._asleep_until = self._alarms[0][0] if self._alarms else math.inf
            seconds = max(self._asleep_until - now(), 0)
            if self.leap(seconds):
                continue
            self._asleep = trio.lowlevel.current_task()
            # Being rescheduled by `_rouse` costs a fraction of being cancelled.
            with trio.move_on_after(seconds):
                await trio.lowlevel.wait_task_rescheduled(self._wake_for_cancel)

    def leap(self, seconds: float) -> bool:
        """Whether that time has been skipped, as only a virtual clock's can be."""
        return False

    def _ring(self) -> None:
        """Leaves a live alarm at the head, so that none which was put off ends a sleep."""
        alarms, moment = self._alarms, now() + EARLY
        while alarms:
            when, _, actor, message = alarms[0]
            deadline = actor.deadlines.get(message)
            if deadline == when > moment:
                return
            heapq.heappop(alarms)
            if actor.alarms.get(message) != when:
                continue
            del actor.alarms[message]
            if deadline is None or actor.incarnation != actor.address.incarnation:
                continue
            if deadline > moment:
                self.set_alarm(actor, message, deadline)
            else:
                del actor.deadlines[message]
                actor.post(message)

    def deliver(self, address: Address) -> int:
        """Gives one actor all its mail, and returns how much work that was."""
        actor, mail, count = address.actor, address.mail, 1
        try:
            while actor and address.actor is actor:
                while mail and address.actor is actor:
                    incarnation, message = mail.popleft()
                    if incarnation in (ANY_INCARNATION, address.incarnation):
                        actor.receive(message)
                        count += 1
                if address.actor is actor:
                    actor.settle()
                if not mail:
                    break
        except Exception as error:
            self.crashed(address, error)
        address.due = False
        return count


@asynccontextmanager
async def open_stage(
    on_crash: Callable[[Crash], None], kind: type[Stage] = Stage
) -> AsyncIterator[Stage]:
    """Every actor started on the stage ends with the block."""
    async with trio.open_nursery() as nursery:
        stage = kind(nursery, on_crash)
        nursery.start_soon(stage.run)
        yield stage
        nursery.cancel_scope.cancel()
