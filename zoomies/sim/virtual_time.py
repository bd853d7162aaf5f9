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
