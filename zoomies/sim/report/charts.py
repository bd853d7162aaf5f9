"""Queue, wait and load over time, as shapes in a box of `STEPS` by 100.

Each step shows its highest value and its mean, so that a month's chart hides no burst.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from actors.sizing.shape import shape_of
from zoomies.sim.outcome import Outcome

STEPS = 360
UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
ROUND_COUNTS = [step * 10**power for power in range(9) for step in (1, 2, 5)]
ROUND_TIMES = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200]
ROUND_TIMES += (86400 * days for days in ROUND_COUNTS)
Series = tuple[list[float], list[float]]  # The highest and the mean of each step.
Ticks = list[tuple[float, str]]  # Each with its place along the axis, in percent.


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    note: str
    highest: str  # An SVG path, like `mean`.
    mean: str
    up: Ticks
    along: Ticks
    faults: list[tuple[float, float]]  # Where each begins and how wide it is, in steps.
    steps: int = STEPS


def short(seconds: float) -> str:
    """At most two units, such as `1h 5m`."""
    if seconds < 59.95:
        return f"{round(seconds, 1):g}s"
    parts, left = list[str](), round(seconds)
    for unit, size in UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return " ".join(parts[:2]).strip()


def charts_of(outcome: Outcome) -> list[Chart]:
    length = outcome.simulated_s or 1.0
    step = length / STEPS
    served = [
        (it.job.arrives, it.started, it.ended or length)
        for it in outcome.visits
        if it.started is not None
    ]
    along = _ticks(length, ROUND_TIMES, short, 6)
    faults = [
        (round(it.at / step, 2), round(max(it.lasts / step, 0.5), 2))
        for it in outcome.faults
        if it.at <= length
    ]

    def chart(title: str, note: str, series: Series, of_time: bool = False) -> Chart:
        peak = max(*series[0], 1.0)
        rounds, show = (ROUND_TIMES, short) if of_time else (ROUND_COUNTS, "{:,.0f}".format)
        gap = next(it for it in rounds if peak / it <= 4)
        top = gap * -(-round(peak, 3) // gap)
        highest, mean = (_area(it, top) for it in series)
        return Chart(title, note, highest, mean, _ticks(top, [gap], show, 4), along, faults)

    slots = sum(shape_of(it).slots for it in outcome.config.hosts.values())
    queue = _overlaps(((arrived, started) for arrived, started, _ in served), step)
    load = _overlaps(((started, ended) for _, started, ended in served), step)
    waits = _by_step(((arrived, started - arrived) for arrived, started, _ in served), step)
    return [
        chart("Queue", "Jobs waiting for a runner, without those that never got one", queue),
        chart("Wait", "From arrival to a runner, by when the job arrived", waits, of_time=True),
        chart("Load", f"Jobs running, on {slots:,} slots", load),
    ]


def _overlaps(spans: Iterable[tuple[float, float]], step: float) -> Series:
    """How many of the spans are open at once."""
    edges = sorted(edge for start, end in spans if end > start for edge in ((start, 1), (end, -1)))
    highest, mean = [0.0] * STEPS, [0.0] * STEPS
    count, since = 0, 0.0
    for moment, change in edges:
        for index in range(_index(since, step), _index(moment, step) + 1) if count else ():
            if (shared := min(moment, (index + 1) * step) - max(since, index * step)) > 0:
                highest[index] = max(highest[index], count)
                mean[index] += count * shared / step
        count, since = count + change, moment
    return highest, mean


def _by_step(points: Iterable[tuple[float, float]], step: float) -> Series:
    values: list[list[float]] = [[] for _ in range(STEPS)]
    for moment, value in points:
        values[_index(moment, step)].append(value)
    return [max(it, default=0.0) for it in values], [fmean(it or [0.0]) for it in values]


def _index(moment: float, step: float) -> int:
    return min(int(moment / step), STEPS - 1)


def _area(values: Sequence[float], top: float) -> str:
    return "M0 100" + "".join(f"V{100 - 100 * it / top:.4g}h1" for it in values) + "V100z"


def _ticks(extent: float, rounds: Sequence[int], show: Callable[[float], str], most: int) -> Ticks:
    gap = next((it for it in rounds if extent / it <= most), rounds[-1])
    return [(round(100 * it / extent, 2), show(it)) for it in range(0, int(extent) + 1, gap)]
