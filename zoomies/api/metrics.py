"""/metrics. A series is of a pool, a host or the fleet, and never of a job or a runner."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import get_args

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from actors.fleet import Fleet
from actors.model.chronicle import Histogram
from actors.model.runner import LIVE
from actors.model.snapshot import Snapshot
from actors.model.views import Board, Committed, Health, PoolStatus
from actors.sizing.shape import shape_of, throttled_slots
from zoomies.api.views.common import cores, measured
from zoomies.api.views.hosts import UNHEARD
from zoomies.chronicler import Chronicler

MEDIA_TYPE = b"text/plain; version=0.0.4; charset=utf-8"
MB = 1 << 20
TOTALS = {
    "capacity": "Slots",
    "effective_capacity": "Slots less what throttles take",
    "capacity_used": "Slots in use",
    "allocatable_cpus": "CPUs for runners",
    "allocatable_memory_bytes": "Memory for runners",
    "reserved_cpus": "CPUs charged to runners",
    "reserved_memory_bytes": "Memory charged to runners",
}
Series = Iterable[tuple[Sequence[str], float | None]]  # None leaves one out.


class _Readings(Collector):
    def __init__(self, fleet: Fleet, chronicler: Chronicler) -> None:
        self._fleet, self._chronicler = fleet, chronicler

    def collect(self) -> Iterator[Metric]:
        snapshot, board = self._fleet.snapshot, self._fleet.board
        yield from self._of_pools()
        yield _histogram(
            "job_queue_wait_seconds", "How long jobs waited for a runner.", self._chronicler.waits
        )
        yield _histogram(
            "reconcile_duration_seconds",
            "How long scheduling passes took.",
            self._fleet.world.passes,
        )
        yield from _of_fleet(snapshot, board)
        yield from _of_hosts(snapshot, board)

    def _of_pools(self) -> Iterator[Metric]:
        pools, board = self._fleet.snapshot.visible_pools, self._fleet.board
        loads = {it.name: board.pools.get(it.id, PoolStatus()) for it in pools.values()}
        runners = (
            ((name, state), it.runners.get(state, 0))
            for name, it in loads.items()
            for state in (*LIVE, "failed")
        )
        yield _gauge("runners", "Runners.", ("pool", "state"), runners)
        queued = (((name,), it.queued) for name, it in loads.items())
        yield _gauge("jobs_queued", "Jobs that wait for a runner.", ("pool",), queued)
        ended = CounterMetricFamily(
            "zoomies_jobs", "Jobs that the fleet ran to their end.", labels=("pool", "conclusion")
        )
        for (id, conclusion), count in self._chronicler.conclusions.items():
            if id in pools:
                ended.add_metric((pools[id].name, conclusion), count)
        yield ended
        for resource in ("cpu", "memory"):
            decided = CounterMetricFamily(
                f"zoomies_elastic_{resource}_decisions",
                f"Decisions on runners' {resource} limits, as agents reported them.",
                labels=("pool", "mode", "outcome"),
            )
            for (of, id, mode, outcome), count in self._chronicler.decisions.items():
                if of == resource and id in pools:
                    decided.add_metric((pools[id].name, mode, outcome), count)
            yield decided


def exposition(fleet: Fleet, chronicler: Chronicler) -> bytes:
    return generate_latest(_Readings(fleet, chronicler))


def _of_fleet(snapshot: Snapshot, board: Board) -> Iterator[Metric]:
    states, totals = Counter[str](), dict.fromkeys(TOTALS, 0.0)
    for host in snapshot.hosts.values():
        status = board.hosts.get(host.id, UNHEARD)
        state = "cordoned" if host.cordoned and status.health == "healthy" else status.health
        states[state] += 1
        if state == "healthy":
            shape, charged = shape_of(host), board.committed.get(host.id) or Committed()
            totals["capacity"] += shape.slots
            totals["effective_capacity"] += throttled_slots(shape.slots, status.rung)
            totals["capacity_used"] += charged.runners
            totals["allocatable_cpus"] += cores(shape.allocatable.cpus) or 0
            totals["allocatable_memory_bytes"] += (measured(shape.allocatable.memory_mb) or 0) * MB
            totals["reserved_cpus"] += charged.cpus / 100
            totals["reserved_memory_bytes"] += charged.memory_mb * MB
    every = (((it,), states[it]) for it in (*get_args(Health), "cordoned"))
    yield _gauge("hosts", "Hosts. Healthy ones that are cordoned count apart.", ("state",), every)
    for name, what in TOTALS.items():
        total = [((), round(totals[name], 2))]
        yield _gauge(f"host_{name}", f"{what}, on healthy, uncordoned hosts.", (), total)


def _of_hosts(snapshot: Snapshot, board: Board) -> Iterator[Metric]:
    hosts = {it.name: board.hosts.get(id, UNHEARD) for id, it in snapshot.hosts.items()}.items()
    for name, what, figure, unit in (
        ("cpu_usage_percent", "CPU in use", "cpu_percent", 1),
        ("memory_available_bytes", "Memory available", "memory_available_mb", MB),
        ("load_average_1m", "The load average", "load", 1),
    ):
        fresh = ((host, getattr(it.usage, figure)) for host, it in hosts if it.usage)
        series = (((host,), value and value * unit) for host, value in fresh)
        yield _gauge(f"host_{name}", f"{what}. Absent when stale.", ("host",), series)
    held = (((host,), it.hold is not None) for host, it in hosts)
    yield _gauge("host_admission_held", "1 while pressure holds new runners.", ("host",), held)
    heard = (((host,), it.usage is not None) for host, it in hosts)
    yield _gauge("host_usage_fresh", "1 while its usage is fresh.", ("host",), heard)
    rungs = (((host,), it.rung) for host, it in hosts)
    yield _gauge("host_throttle_level", "Its throttle's rung, from 0 to 3.", ("host",), rungs)


def _gauge(name: str, description: str, labels: Sequence[str], series: Series) -> Metric:
    family = GaugeMetricFamily(f"zoomies_{name}", description, labels=labels)
    for values, value in series:
        if value is not None:
            family.add_metric(values, value)
    return family


def _histogram(name: str, description: str, it: Histogram) -> Metric:
    buckets = list(zip([*map(str, it.bounds), "+Inf"], accumulate(it.counts), strict=True))
    return HistogramMetricFamily(f"zoomies_{name}", description, buckets, it.total)
