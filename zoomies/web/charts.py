"""Turns the fleet's history into the outlines of a chart, which a template draws as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from zoomies.web.templating import clock, span

WIDTH, HEIGHT = 600, 100
_ROUND_WAITS = (1, 2, 4, 10, 20, 60, 120, 240, 600, 1200, 3600, 7200, 14_400)


@dataclass(frozen=True, slots=True)
class Line:
    label: str
    tone: str
    stroke: str
    area: str


@dataclass(frozen=True, slots=True)
class Chart:
    lines: list[Line]
    up: list[str]  # The marks on each axis.
    along: list[str]
    tips: list[tuple[float, float, str]]  # Where each is, how wide, and what it says.


def chart(
    points: Sequence[Any],
    series: Sequence[tuple[str, str, str]],
    now: float,
    window: float,
    step: float,
    waits: bool = False,
) -> Chart:
    """Each series is a field of the points, a label and a tone. A line breaks where time does."""
    write: Callable[[float], str] = span if waits else lambda it: f"{round(it, 1):,g}"
    most = max((getattr(it, key) or 0 for it in points for key, _, _ in series), default=0)
    top = next((it for it in _ROUND_WAITS if waits and it >= most), _round_up(most))

    def across(at: float) -> float:
        return round(min(max(WIDTH * (1 - (now - at) / window), 0), WIDTH), 1)

    lines = []
    for key, label, tone in series:
        runs: list[list[tuple[float, float]]] = []
        last = -math.inf
        for point in points:
            if (value := getattr(point, key)) is not None:
                runs += [[]] * (point.at - last > 2.5 * step)
                runs[-1].append((across(point.at), round(HEIGHT * (1 - value / top), 1)))
                last = point.at
        traced = ["M" + " ".join(f"{x},{y}" for x, y in run) for run in runs]
        closings = (f"V{HEIGHT}H{run[0][0]}Z" for run in runs)
        area = "".join(map(str.__add__, traced, closings))
        lines.append(Line(label, tone, "".join(f"{it}h0" for it in traced), area))
    wide, tips = round(WIDTH * step / window, 1), []
    for point in points:
        values = ((label, getattr(point, key)) for key, label, _ in series)
        said = ", ".join(f"{label} {write(it)}" for label, it in values if it is not None)
        left = min(max(across(point.at) - wide / 2, 0), WIDTH - wide)
        tips.append((round(left, 1), wide, f"{clock(point.at)} UTC\n{said}"))
    along = [f"{span(window)} ago", f"{span(window / 2)} ago", "now"]
    return Chart(lines, [write(top), write(top / 2), "0"], along, tips)


def _round_up(most: float) -> float:
    """To a figure whose half is whole too."""
    unit = 10 ** int(math.log10(max(most, 1)))
    steps = (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if unit > 1 else (2, 4, 6, 8, 10)
    return float(next(it * unit for it in steps if it * unit >= most))
