"""Runs a program on a virtual clock, the same way every time."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio
import trio.testing
from trio._core import _run

T = TypeVar("T")


def run_virtually(program: Callable[[], Awaitable[T]], seed: int = 0) -> T:
    """Trio shuffles its tasks. Two private switches, which pytest-trio uses too, seed that."""
    allowed, state = _run._ALLOW_DETERMINISTIC_SCHEDULING, _run._r.getstate()
    setattr(_run, "_ALLOW_DETERMINISTIC_SCHEDULING", True)  # noqa: B010  It is declared final.
    _run._r.seed(seed)
    try:
        return trio.run(program, clock=trio.testing.MockClock(autojump_threshold=0))
    finally:
        setattr(_run, "_ALLOW_DETERMINISTIC_SCHEDULING", allowed)  # noqa: B010
        _run._r.setstate(state)


class Leaper(trio.abc.Instrument):
    """Skips a wait in which no other task could run. Trio's own jump costs more than a heartbeat.

    A leap does not yield, so none may be made while a task waits for all others to block.
    """

    def __init__(self) -> None:
        # Trio's own count leaves out the rest of the batch that is running.
        self._runnable: set[trio.lowlevel.Task] = set()
        trio.lowlevel.add_instrument(self)

    def task_scheduled(self, task: trio.lowlevel.Task) -> None:
        self._runnable.add(task)

    def before_task_step(self, task: trio.lowlevel.Task) -> None:
        self._runnable.discard(task)

    def leap(self, seconds: float) -> bool:
        if self._runnable or trio.lowlevel.current_statistics().seconds_to_next_deadline <= seconds:
            return False
        clock = trio.lowlevel.current_clock()
        assert isinstance(clock, trio.testing.MockClock)
        clock.jump(seconds)
        return True
