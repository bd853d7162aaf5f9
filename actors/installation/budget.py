"""One installation's rate budget: who may call GitHub now, in the order of need."""

import math
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

import trio

from actors.model.ports.github import Answer, Call, Need
from actors.runtime import now, reached

SECONDARY_WAIT = 60.0
LONGEST_SECONDARY_WAIT = 900.0
FAILURES_TO_DOUBT = 2
FAILURES_TO_TRIP = 3
LONGEST_OUTAGE_WAIT = 15.0
QUOTA_WINDOW = 3600.0
# Polling leaves the first part of the quota alone, and spends the second evenly over the window.
KEPT_FROM_POLLS = 0.2
PACED_FOR_POLLS = 0.6


class Withdrawn(Exception):
    """The call was cancelled before its turn."""


@dataclass(slots=True, eq=False)
class _Turn:
    call: Call
    come: trio.Event = field(default_factory=trio.Event)
    admitted: bool = False


@dataclass(slots=True)
class _Lane:
    """The calls of one need. After failures in a row they go one at a time, ever more slowly."""

    waiting: OrderedDict[_Turn, None] = field(default_factory=OrderedDict)
    in_flight: int = 0
    failures: int = 0
    wait: float = 0.0
    retry_at: float = 0.0


class Budget:
    def __init__(self, concurrency: int, wake_at: Callable[[float], None]) -> None:
        """`wake_at` arranges for `release` to be called at that time."""
        self.concurrency = concurrency
        self.limited_until = 0.0
        self.down_at = -math.inf  # When polling last found GitHub down.
        self._wake_at = wake_at
        self._lanes = {need: _Lane() for need in sorted(Need)}
        self._by_runner: dict[str, _Turn] = {}
        self._in_flight = self._waiting = 0
        self._secondary_wait = 0.0
        self._poll_at = 0.0

    async def admit(self, call: Call) -> None:
        lane = self._lanes[call.need]
        if not self._waiting and self._opens_at(call.need, lane) <= now():
            lane.in_flight += 1
            self._in_flight += 1
            return
        turn = _Turn(call)
        lane.waiting[turn] = None
        self._waiting += 1
        if call.runner:
            self._by_runner[call.runner] = turn
        self.release()
        try:
            await turn.come.wait()
        except trio.Cancelled:
            if turn.admitted:
                self._leave(call)
            elif turn in lane.waiting:
                self._dequeue(turn)
            raise
        if not turn.admitted:
            raise Withdrawn

    def done(self, call: Call, answer: Answer) -> None:
        lane = self._lanes[call.need]
        if answer.status is None or answer.status >= 500:
            lane.failures += 1
            if call.need == Need.POLL and lane.failures >= FAILURES_TO_DOUBT:
                self.down_at = now()
            if lane.failures >= FAILURES_TO_TRIP and reached(lane.retry_at):
                lane.wait = min(lane.wait * 2 or 1.0, LONGEST_OUTAGE_WAIT)
                lane.retry_at = now() + lane.wait
        elif lane.failures:
            lane.failures, lane.wait, lane.retry_at = 0, 0.0, 0.0
        self._heed(answer)
        self._leave(call)

    def withdraw(self, runner: str) -> None:
        if turn := self._by_runner.get(runner):
            self._dequeue(turn)

    def release(self) -> None:
        """Lets through every call whose turn has come."""
        soonest = math.inf
        for need, lane in self._lanes.items() if self._waiting else ():
            while lane.waiting:
                if not reached(opens_at := self._opens_at(need, lane)):
                    soonest = min(soonest, opens_at)
                    break
                turn = next(iter(lane.waiting))
                turn.admitted = True
                lane.in_flight += 1
                self._in_flight += 1
                self._dequeue(turn)
        if soonest < math.inf:
            self._wake_at(soonest)

    def _opens_at(self, need: Need, lane: _Lane) -> float:
        """Infinite when it waits for a call to end, and not for a time."""
        tripped = lane.failures >= FAILURES_TO_TRIP
        if self._in_flight >= self.concurrency or (tripped and lane.in_flight):
            return math.inf
        return max(self.limited_until, lane.retry_at, self._poll_at if need == Need.POLL else 0.0)

    def _heed(self, answer: Answer) -> None:
        limit, remaining, reset = answer.limit, answer.remaining, answer.reset
        if reset is not None:  # A clock that is wrong here must not stop calls for longer.
            reset = min(reset, now() + QUOTA_WINDOW)
        if limit and remaining is not None and reset is not None:
            paced = max(remaining / limit - KEPT_FROM_POLLS, 0) / PACED_FOR_POLLS
            self._poll_at = reset - paced * QUOTA_WINDOW
        if answer.limited and answer.retry_after is not None:
            until = now() + min(max(answer.retry_after, 1.0), QUOTA_WINDOW)
        elif remaining == 0 and reset is not None and reset > now():
            until = reset
        elif answer.limited and reached(self.limited_until):
            self._secondary_wait = min(
                self._secondary_wait * 2 or SECONDARY_WAIT, LONGEST_SECONDARY_WAIT
            )
            until = now() + self._secondary_wait
        else:
            if self._secondary_wait and not answer.limited and reached(self.limited_until):
                self._secondary_wait = 0.0
            return
        self.limited_until = max(self.limited_until, until)
        self._wake_at(self.limited_until)

    def _dequeue(self, turn: _Turn) -> None:
        del self._lanes[turn.call.need].waiting[turn]
        self._by_runner.pop(turn.call.runner, None)
        self._waiting -= 1
        turn.come.set()

    def _leave(self, call: Call) -> None:
        self._lanes[call.need].in_flight -= 1
        self._in_flight -= 1
        self.release()
