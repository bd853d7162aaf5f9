"""Whether a pool's runners may be lent CPU and memory, and how much on one host."""

from actors.model.frames import Burst
from actors.model.host import Host
from actors.model.pool import BurstMode, Pool
from actors.model.units import hundredths


def cpu_mode(pool: Pool) -> BurstMode:
    allowed = pool.backend != "process" and not pool.resources.cpus
    return pool.cpu_burst.mode or ("observe" if allowed else "off")


def memory_mode(pool: Pool) -> BurstMode:
    return pool.memory_burst.mode or ("off" if pool.backend == "process" else "observe")


def burst_of(pool: Pool, host: Host) -> Burst:
    """A host's ceiling can lower a pool's, and never raise it."""
    standard = host.runner_profile.standard
    ceilings = (pool.cpu_burst.max_cpus, standard.burst_max_cpus)
    return Burst(
        pool.id,
        cpu_mode(pool),
        hundredths(min(filter(None, ceilings), default=0)),
        memory_mode(pool),
        pool.memory_burst.max_memory_mb,
        standard.burst_max_memory_mb,
        pool.memory_burst.spill_mb,
    )


def memory_ceiling(burst: Burst, given_mb: int) -> int:
    ceiling = burst.max_memory_mb or given_mb * 3 // 2
    return min(ceiling, burst.host_max_memory_mb or ceiling)
