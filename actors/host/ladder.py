"""The throttle ladder, which is what outlasts a sample.

It climbs a rung every two minutes while a host is overwhelmed, and comes down one after each five
minutes of unbroken calm, so that a host settles on a rung and does not swing between two.
"""

from typing import Literal, NamedTuple

from actors.host.holds import has_lasted
from actors.model.units import format_duration
from actors.sizing.pressure import Reading
from actors.sizing.shape import throttled_slots

TOP = 3
CLIMB_AFTER = 120.0
CALM_FOR = 300.0
STALE_FOR = 600.0
RUNG_CPU = (1.0, 0.75, 0.5, 0.5)  # Below half, a slow job becomes one that times out.

Verdict = Literal["memory", "load", "cpu", "calm", "neither", "unknown"]
CAUSES = {
    "memory": "its available memory fell to its reserve",
    "load": "its load average reached twice its CPUs",
    "cpu": "its CPU stayed at 95% beside a runner with no CPU limit",
}


def verdict_of(reading: Reading, unchecked: bool) -> Verdict:
    """`unchecked`: the CPU has been saturated for 30 s, and a runner here has no limit on it."""
    if reading.memory == "over":
        return "memory"
    if reading.load == "over":
        return "load"
    if unchecked:
        return "cpu"
    bands = reading.cpu, reading.load, reading.memory
    if "busy" in bands or "over" in bands:
        return "neither"
    return "unknown" if None in bands else "calm"


class Ladder(NamedTuple):
    rung: int = 0
    stepped_at: float = 0.0
    cause: str = ""
    calm_since: float | None = None

    def after(self, verdict: Verdict, now: float) -> "Ladder":
        if verdict in CAUSES:
            rested = not self.rung or has_lasted(self.stepped_at, CLIMB_AFTER, now)
            if rested and self.rung < TOP:
                return Ladder(self.rung + 1, now, verdict)
        if not self.rung:
            return self
        if verdict != "calm":
            return self._replace(calm_since=None)
        if self.calm_since is None:
            return self._replace(calm_since=now)
        if not has_lasted(self.calm_since, CALM_FOR, now):
            return self
        return Ladder(self.rung - 1, now, self.cause, now) if self.rung > 1 else Ladder()

    def due(self, verdict: Verdict) -> float | None:
        """When it would next step, if samples went on saying the same."""
        if verdict in CAUSES and 0 < self.rung < TOP:
            return self.stepped_at + CLIMB_AFTER
        return None if self.calm_since is None else self.calm_since + CALM_FOR


def cpu_factor(rung: int, host_minimum: int, smallest: int) -> float:
    """It stops where the smallest limited runner reaches the host's minimum."""
    return min(1.0, max(RUNG_CPU[rung], host_minimum / smallest if smallest else 0))


def reason(ladder: Ladder, slots: int, factor: float, containers: bool) -> str:
    """What was taken, which measurement did it, what jobs get, and how it ends."""
    if not containers:
        jobs = "running jobs are not slowed, since processes have no CPU quota"
    else:
        jobs = f"running jobs with a CPU limit get {factor:.0%} of it"
        jobs += " (the host's minimum)" * (factor > RUNG_CPU[ladder.rung])
    return (
        f"throttled to {throttled_slots(slots, ladder.rung)} of {slots} slots "
        f"(step {ladder.rung} of {TOP}) because {CAUSES[ladder.cause]}; {jobs}; "
        f"it comes down a step after each {format_duration(CALM_FOR)} of calm"
    )
