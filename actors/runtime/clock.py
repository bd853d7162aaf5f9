"""One clock: Unix time that advances with Trio's, so that it can be stored and simulated."""

import trio

EARLY = 1e-6  # Unix times are coarser floats than Trio's, so a deadline can seem just ahead.
_offset = trio.lowlevel.RunVar("unix time less Trio's", default=0.0)


def set_clock(unix_time: float) -> None:
    """Says what time it is. A program calls this once, before it starts any actor."""
    _offset.set(unix_time - trio.current_time())


def now() -> float:
    return trio.current_time() + _offset.get()


def reached(deadline: float) -> bool:
    """Whether a deadline has come. It is true by the time that the deadline's message arrives."""
    return deadline <= now() + 2 * EARLY
