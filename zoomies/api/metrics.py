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
from actors.model.views import Health, PoolStatus
from zoomies.api.views.hosts import HostView, host_view
from zoomies.chronicler import Chronicler

MEDIA_TYPE = b"text/plain; version=0.0.4; charset=utf-8"
MB = 1 << 20
Series = Iterable[tuple[Sequence[str], float | None]]  # None leaves one out.


class _Readings(Collector):
    def __init__(self, fleet: Fleet, chronicler: Chronicler) -> None:
        self._fleet, self._chronicler = fleet, chronicler

    def collect(self) -> Iterator[Metric]:
        snapshot, board = self._fleet.snapshot, self._fleet.board
        hosts = [host_view(it, board) for it in snapshot.hosts.values()]
        yield from self._of_pools()
        yield _histogram(
            "job_queue_wait_seconds", "How long jobs waited for a runner.", self._chronicler.waits
        )
        yield _histogram(
            "reconcile_duration_seconds",
            "How long scheduling passes took.",
            self._fleet.world.passes,
        )
        yield from _of_fleet(hosts)
        yield from _of_hosts(hosts)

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


def _of_fleet(hosts: list[HostView]) -> Iterator[Metric]:
    states = Counter("cordoned" if it.cordoned and it.healthy else it.health for it in hosts)
    every = (((it,), states[it]) for it in (*get_args(Health), "cordoned"))
    yield _gauge("hosts", "Hosts. A cordoned one is healthy too.", ("state",), every)
    serving = [it for it in hosts if it.healthy and not it.cordoned]
    for name, what, figure, unit in (
        ("capacity", "Slots", "slots", 1),
        ("effective_capacity", "Slots less what throttles take", "effective_capacity", 1),
        ("capacity_used", "Slots in use", "runners", 1),
        ("allocatable_cpus", "CPUs for runners", "allocatable_cpus", 1),
        ("allocatable_memory_bytes", "Memory for runners", "allocatable_memory_mb", MB),
        ("reserved_cpus", "CPUs charged to runners", "committed_cpus", 1),
        ("reserved_memory_bytes", "Memory charged to runners", "committed_memory_mb", MB),
    ):
        total = round(sum(getattr(it, figure) or 0 for it in serving) * unit, 2)
        yield _gauge(f"host_{name}", f"{what}, on healthy, uncordoned hosts.", (), [((), total)])


def _of_hosts(hosts: list[HostView]) -> Iterator[Metric]:
    for name, what, figure, unit in (
        ("cpu_usage_percent", "CPU in use", "cpu_percent", 1),
        ("memory_available_bytes", "Memory available", "memory_available_mb", MB),
        ("load_average_1m", "The load average", "load", 1),
    ):
        fresh = ((it.name, getattr(it.usage, figure)) for it in hosts if it.usage)
        series = (((host,), value and value * unit) for host, value in fresh)
        yield _gauge(f"host_{name}", f"{what}. Absent when stale.", ("host",), series)
    held = (((it.name,), it.hold is not None) for it in hosts)
    yield _gauge("host_admission_held", "1 while pressure holds new runners.", ("host",), held)
    heard = (((it.name,), it.usage is not None) for it in hosts)
    yield _gauge("host_usage_fresh", "1 while its usage is fresh.", ("host",), heard)
    rungs = (((it.name,), it.throttle_rung) for it in hosts)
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
