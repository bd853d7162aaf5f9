"""One installation's rate budget: who may call GitHub now, in the order of need."""

import math
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

import trio

from actors.installation.limits import Limits
from actors.installation.windows import Windows
from actors.model.ports.github import Answer, Call, Need
from actors.runtime import now, reached

FAILURES_TO_DOUBT = 2
FAILURES_TO_TRIP = 3
LONGEST_OUTAGE_WAIT = 15.0


class Withdrawn(Exception):
    """The call was cancelled before its turn."""


@dataclass(slots=True, eq=False)
class _Turn:
    call: Call
    come: trio.Event = field(default_factory=trio.Event)
    admitted: bool = False


@dataclass(slots=True)
class _Lane:
    """The calls of one need to one API. After failures in a row they go singly, and slowly."""

    limits: Limits
    # By endpoint, so that one whose window is full holds up no other.
    waiting: dict[str, OrderedDict[_Turn, None]] = field(default_factory=dict)
    in_flight: int = 0
    failures: int = 0
    wait: float = 0.0
    retry_at: float = 0.0


class Budget:
    def __init__(
        self,
        concurrency: int,
        wake_at: Callable[[float], None],
        on_limit: Callable[[], None] = lambda: None,
    ) -> None:
        """`wake_at` arranges for `release` to be called at that time."""
        self.concurrency = concurrency
        self.down_at = -math.inf  # When polling last found GitHub down.
        self.paces = False  # Whether the server has the limits that GitHub publishes.
        self._wake_at, self._on_limit = wake_at, on_limit
        self._rest, self._service = Limits(), Limits()
        self._lanes = [_Lane(it) for _ in Need for it in (self._rest, self._service)]
        self._windows = Windows()
        self._by_runner: dict[str, _Turn] = {}
        self._in_flight = self._waiting = 0

    @property
    def limited_until(self) -> float:
        return max(self._rest.until, self._service.until)

    async def admit(self, call: Call) -> None:
        lane = self._lane(call)
        if call.held:  # A long poll takes no place, since it is nearly always in flight.
            await trio.sleep(max(lane.limits.until - now(), 0))
            return
        if not self._waiting and self._opens_at(call, lane) <= now():
            self._enter(call, lane)
            return
        turn = _Turn(call)
        lane.waiting.setdefault(call.endpoint, OrderedDict())[turn] = None
        self._waiting += 1
        if call.runner:
            self._by_runner[call.runner] = turn
        self.release()
        try:
            await turn.come.wait()
        except trio.Cancelled:
            if turn.admitted:
                self._leave(call, lane)
            elif not turn.come.is_set():
                self._dequeue(turn)
            raise
        if not turn.admitted:
            raise Withdrawn

    def done(self, call: Call, answer: Answer) -> None:
        lane = self._lane(call)
        if lane.limits.heed(answer):
            self._on_limit()
        if call.held:
            return
        if answer.status is None or answer.status >= 500:
            lane.failures += 1
            if call.need == Need.POLL and lane.failures >= FAILURES_TO_DOUBT:
                self.down_at = now()
            if lane.failures >= FAILURES_TO_TRIP and reached(lane.retry_at):
                lane.wait = min(lane.wait * 2 or 1.0, LONGEST_OUTAGE_WAIT)
                lane.retry_at = now() + lane.wait
        elif lane.failures:
            lane.failures, lane.wait, lane.retry_at = 0, 0.0, 0.0
        self._leave(call, lane)

    def withdraw(self, runner: str) -> None:
        if turn := self._by_runner.get(runner):
            self._dequeue(turn)

    def release(self) -> None:
        """Lets through every call whose turn has come."""
        soonest = math.inf
        for lane in self._lanes if self._waiting else ():
            for line in list(lane.waiting.values()) if lane.waiting else ():
                while line:
                    turn = next(iter(line))
                    if not reached(opens_at := self._opens_at(turn.call, lane)):
                        soonest = min(soonest, opens_at)
                        break
                    turn.admitted = True
                    self._enter(turn.call, lane)
                    self._dequeue(turn)
        if soonest < math.inf:
            self._wake_at(soonest)

    def _lane(self, call: Call) -> _Lane:
        return self._lanes[2 * call.need + call.service]

    def _opens_at(self, call: Call, lane: _Lane) -> float:
        """Infinite when it waits for a call to end, and not for a time."""
        limits, in_flight = lane.limits, self._in_flight
        if in_flight and (
            in_flight >= self.concurrency
            or in_flight >= limits.remaining
            or (lane.in_flight and lane.failures >= FAILURES_TO_TRIP)
        ):
            return math.inf
        at = max(limits.until, lane.retry_at, limits.poll_at if call.need == Need.POLL else 0.0)
        for window in self._windows.of(call) if self.paces else ():
            at = max(at, window.opens_at())
        return at

    def _dequeue(self, turn: _Turn) -> None:
        waiting, endpoint = self._lane(turn.call).waiting, turn.call.endpoint
        del waiting[endpoint][turn]
        if not waiting[endpoint]:
            del waiting[endpoint]
        self._by_runner.pop(turn.call.runner, None)
        self._waiting -= 1
        turn.come.set()

    def _enter(self, call: Call, lane: _Lane) -> None:
        lane.in_flight += 1
        self._in_flight += 1
        for window in self._windows.of(call):
            window.enter()

    def _leave(self, call: Call, lane: _Lane) -> None:
        lane.in_flight -= 1
        self._in_flight -= 1
        for window in self._windows.of(call):
            window.leave(now())
        self.release()
