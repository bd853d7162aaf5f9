"""The thresholds that a sample of a machine is held against.

The agent reports at once when a sample reads differently from the last one that it sent, so the
controller's clocks run on time without a stream of samples.
"""

from typing import Literal, NamedTuple

from actors.model.frames import Usage

BUSY_CPU, SATURATED_CPU = 85, 95
BUSY_LOAD, OVER_LOAD = 1, 2  # For each CPU.
CALM_IOWAIT, HIGH_IOWAIT = 10, 20

Band = Literal["calm", "busy", "over"]


class Reading(NamedTuple):
    """None is a figure that is unknown."""

    cpu: Band | None = None
    load: Band | None = None
    memory: Band | None = None
    disk: Band | None = None


UNKNOWN = Reading()


def reading_of(usage: Usage | None, cpus: float, reserve_memory_mb: int) -> Reading:
    """Lent CPU in use is left out, since it can be taken back at any moment."""
    if not usage:
        return UNKNOWN
    available = usage.memory_available_mb
    return Reading(
        _band(usage.cpu_percent, usage.lent_cpu_percent, BUSY_CPU, SATURATED_CPU),
        _band(usage.load, usage.lent_load, BUSY_LOAD * cpus, OVER_LOAD * cpus),
        None if available is None else "over" if available <= reserve_memory_mb else "calm",
        _band(usage.iowait_percent, 0, CALM_IOWAIT, HIGH_IOWAIT),
    )


def _band(figure: float | None, lent: float | None, busy: float, over: float) -> Band | None:
    if figure is None:
        return None
    own = figure - (lent or 0)
    return "calm" if own < busy else "busy" if own < over else "over"
