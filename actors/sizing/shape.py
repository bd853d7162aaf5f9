"""What a host can give: reserves, slots, shares and score.

A figure that the agent did not report constrains nothing, which `UNBOUNDED` stands for.
"""

import weakref
from collections.abc import Container
from functools import partial
from typing import Literal, NamedTuple

from actors.model.host import Host, Machine
from actors.model.platform import Platform
from actors.model.settings import Backend, SizeClass
from actors.model.units import hundredths

UNBOUNDED = 1 << 50
LEAST_DISK_RESERVE = 2048
RUNG_SLOTS = (1.0, 0.75, 0.5, 0.25)
PRETEND = ("fake", "true")  # The label of a host that runs nothing, for load tests.


class Size(NamedTuple):
    """CPU in hundredths and memory in MB. 0 is unset."""

    cpus: int = 0
    memory_mb: int = 0


class Reserve(NamedTuple):
    cpus: int
    memory_mb: int
    disk_mb: int


class Shape(NamedTuple):
    """All that sizing needs to know of a host. Empty hosts of one shape are interchangeable."""

    platform: Platform
    backends: tuple[Backend, ...]
    labels: frozenset[tuple[str, str]]
    size_class: SizeClass | None
    allocatable: Size
    slots: int
    limited_by: Literal["cpu", "memory", "capacity"]
    standard: Size
    minimum: Size
    enforces: tuple[str, ...] | None
    score: int

    @property
    def share(self) -> Size:
        cpus, memory_mb = self.allocatable
        slots = self.slots or 1
        return Size(
            0 if cpus == UNBOUNDED else cpus // slots,
            0 if memory_mb == UNBOUNDED else memory_mb // slots,
        )


def reserve_of(host: Host) -> Reserve:
    """The operator's reserves, or the floors that keep the engine and the controller answering."""
    cpus = max(50, hundredths(host.machine.cpus) // 20) + 100 * host.embedded
    memory_mb = min(max(host.machine.memory_mb // 20, 512), 8192) + 1024 * host.embedded
    return Reserve(
        max(host.reserve_cpus * 100, cpus),
        max(host.reserve_memory_mb, memory_mb),
        max(host.reserve_disk_mb, LEAST_DISK_RESERVE),
    )


def allocatable_of(host: Host) -> Size:
    machine, reserve = host.machine, reserve_of(host)
    return Size(
        max(hundredths(machine.cpus) - reserve.cpus, 0) if machine.cpus else UNBOUNDED,
        max(machine.memory_mb - reserve.memory_mb, 0) if machine.memory_mb else UNBOUNDED,
    )


def free_disk(host: Host, free_mb: int | None = None) -> int:
    """From a sample, or else from what the machine last said."""
    if free_mb is None:
        free_mb = host.machine.disk_free_mb
    return (host.machine.disk_total_mb or UNBOUNDED) if free_mb is None else free_mb


def spare_disk(host: Host, free_mb: int | None = None) -> int:
    """Free disk above the reserve."""
    if (free_mb := free_disk(host, free_mb)) == UNBOUNDED:
        return UNBOUNDED
    return max(free_mb - max(host.reserve_disk_mb, LEAST_DISK_RESERVE), 0)


_known: dict[int, tuple[Shape, weakref.ref[Host]]] = {}  # A host is frozen, but has no hash.


def shape_of(host: Host, selected: Container[str] | None = None) -> Shape:
    """Labels outside `selected` are left out, so that they do not tell like hosts apart."""
    if (key := id(host)) not in _known:
        _known[key] = _work_out(host), weakref.ref(host, partial(_known.pop, key))
    shape = _known[key][0]
    if selected is None:
        return shape
    labels = frozenset(it for it in shape.labels if it[0] in selected or it == PRETEND)
    return shape if labels == shape.labels else shape._replace(labels=labels)


def _work_out(host: Host) -> Shape:
    allocatable, profile = allocatable_of(host), host.runner_profile
    standard = Size(hundredths(profile.standard.cpus), profile.standard.memory_mb)
    counts: dict[Literal["cpu", "memory", "capacity"], int] = {
        "cpu": allocatable.cpus // standard.cpus if standard.cpus else UNBOUNDED,
        "memory": allocatable.memory_mb // standard.memory_mb if standard.memory_mb else UNBOUNDED,
        "capacity": host.capacity,
    }
    limited_by = min(counts, key=counts.__getitem__)
    pin = host.priority.override
    return Shape(
        host.machine.platform,
        host.machine.backends,
        frozenset(host.labels.items()),
        host.size_class,
        allocatable,
        counts[limited_by],
        limited_by,
        standard,
        Size(hundredths(profile.minimum.cpus), profile.minimum.memory_mb),
        host.machine.enforces,
        score_of(host.machine) if pin is None else pin,
    )


def throttled_slots(slots: int, rung: int) -> int:
    """Never none of some, which would look like a cordon."""
    return slots and max(1, int(slots * RUNG_SLOTS[rung]))


def score_of(machine: Machine) -> int:
    """Out of 100, over the axes that the machine reports."""
    if not (machine.cpus or machine.memory_mb):
        return 0
    axes = [  # Weight, value, and the value that earns the whole weight.
        (weight, value, cap)
        for weight, value, cap in (
            (30, hundredths(machine.cpus), 6400),
            (20, machine.cpu_mhz, 4000),
            (25, machine.memory_mb, 256 * 1024),
            (5, machine.memory_mts, 6400),
            (10, machine.disk_total_mb, 2048 * 1024),
        )
        if value
    ]
    if machine.disk_kind:
        axes.append((10, machine.disk_kind == "ssd", 1))
    earned = sum(weight * min(value, cap) / cap for weight, value, cap in axes)
    exact = round(100 * earned / sum(weight for weight, _, _ in axes), 9)
    return int(exact + 0.5)
