"""What a pool asks of a host, with the fleet's settings folded in."""

from typing import NamedTuple

from actors.model.platform import Platform
from actors.model.pool import Pool
from actors.model.settings import Backend, Settings, SizeClass
from actors.model.units import hundredths
from actors.sizing.shape import Size


class Appetite(NamedTuple):
    """Pools of one appetite get the same offer from every host."""

    backend: Backend
    selector: tuple[tuple[str, str], ...]
    platform: Platform
    size_class: SizeClass | None
    typed: Size
    minimum: Size
    fallback: Size | None  # For a pool sized by profile: the size where a host sets no standard.
    disk_mb: int
    sidecar_percent: Size | None  # For a pair: the sidecar's part of a size that the host chose.
    default_limits: bool


def appetite_of(pool: Pool, settings: Settings) -> Appetite:
    resources, fleet = pool.resources, settings.runners
    typed = Size(hundredths(resources.cpus), resources.memory_mb)
    own = hundredths(resources.min_cpus), resources.min_memory_mb
    inherited = hundredths(fleet.minimum_cpus), fleet.minimum_memory_mb
    minimum = (
        mine or (0 if 0 < size <= theirs else theirs)
        for size, mine, theirs in zip(typed, own, inherited, strict=True)
    )
    split = Size(
        resources.daemon_cpu_share_percent or resources.daemon_share_percent,
        resources.daemon_memory_share_percent or resources.daemon_share_percent,
    )
    return Appetite(
        pool.backend,
        tuple(sorted(pool.host_selector.items())),
        pool.platform,
        pool.size_class,
        typed,
        Size(*minimum),
        standard_size(pool.size_class, settings) if pool.size_from_profile else None,
        resources.disk_gb * 1024,
        split if pool.docker_mode == "dind" else None,
        settings.scheduler.default_runner_limits,
    )


def standard_size(size_class: SizeClass | None, settings: Settings) -> Size:
    """The fleet's runner for a size class, or its default one."""
    name = size_class or "default"
    cpus, memory_mb = (getattr(settings.runners, f"{name}_{it}") for it in Size._fields)
    return Size(hundredths(cpus), memory_mb)
