"""How many runners a machine should hold, and what it should keep for itself."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from actors.model.host import Host
from actors.model.pool import Pool
from actors.model.settings import Settings
from actors.model.units import hundredths
from actors.sizing.appetite import standard_size
from actors.sizing.shape import UNBOUNDED, Size, allocatable_of, reserve_of

DISK_PER_RUNNER = 10 * 1024
MOST_CAPACITY = 10_000


class Recommendation(NamedTuple):
    capacity: int
    reserve_cpus: int
    reserve_memory_mb: int
    reserve_disk_mb: int
    limited_by: Literal["cpu", "memory", "disk"]

    @property
    def figures(self) -> dict[str, int]:
        """The host's fields that following it would set."""
        return {name: getattr(self, name) for name in self._fields[:-1]}


def largest_ask(pools: Iterable[Pool], settings: Settings) -> Size:
    cpus = memory_mb = 0
    for pool in pools:
        if pool.active:
            containers = 2 if pool.docker_mode == "dind" else 1
            cpus = max(cpus, hundredths(pool.resources.cpus) * containers)
            memory_mb = max(memory_mb, pool.resources.memory_mb * containers)
    default = standard_size(None, settings)
    return Size(cpus or default.cpus, memory_mb or default.memory_mb)


def recommend(host: Host, ask: Size) -> Recommendation | None:
    """None for a host that has not reported its size."""
    machine = host.machine
    if not (machine.cpus and machine.memory_mb):
        return None
    wholes = machine.cpus, machine.memory_mb, machine.disk_total_mb
    parts = (
        math.ceil(machine.cpus / 16),
        min(max(machine.memory_mb // 10, 1024), 8192),
        min(max(machine.disk_total_mb // 10, 2048), 65536),
    )
    cpus, memory_mb, disk_mb = (p if p < w else 0 for p, w in zip(parts, wholes, strict=True))
    reserved = host.model_copy(
        update={"reserve_cpus": cpus, "reserve_memory_mb": memory_mb, "reserve_disk_mb": disk_mb}
    )
    left = allocatable_of(reserved)
    disk = machine.disk_total_mb - reserve_of(reserved).disk_mb
    counts: dict[Literal["cpu", "memory", "disk"], int] = {
        "cpu": left.cpus // ask.cpus,
        "memory": left.memory_mb // ask.memory_mb,
        "disk": disk // DISK_PER_RUNNER if machine.disk_total_mb else UNBOUNDED,
    }
    limited_by = min(counts, key=counts.__getitem__)
    capacity = min(max(counts[limited_by], 1), MOST_CAPACITY)
    return Recommendation(capacity, cpus, memory_mb, disk_mb, limited_by)
