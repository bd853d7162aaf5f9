"""What the placement actor is told."""

from actors.model.runner import Allocation
from actors.model.views import Cause
from actors.runtime import message
from actors.scheduler.messages import Demand


@message
class Pass:
    """One runner for each of `first`, then each tier in rounds, until `budget` are placed."""

    first: tuple[Demand, ...]
    tiers: tuple[tuple[Demand, ...], ...]
    budget: int


@message
class Grant:
    runner_id: str
    host_id: str
    allocation: Allocation


@message
class Holdings:
    """Every reservation that a pool's rows imply. It replaces what the ledger had for the pool."""

    pool_id: str
    grants: tuple[Grant, ...]
    incarnation: int  # Of the placement actor that it is meant for.


@message
class Release:
    runner_ids: tuple[str, ...]


@message
class Idle:
    """A pool's runners that have no job, by what it would take to have their room."""

    pool_id: str
    spare: tuple[str, ...] = ()  # Above the pool's minimum: they go if asked.
    leaving: tuple[str, ...] = ()
    warm: tuple[str, ...] = ()  # They stay.


@message
class HostView:
    """What a host actor knows that bears on placement. It replaces the host's last view."""

    host_id: str
    closed: Cause | None = "unhealthy"
    rung: int = 0
    hot: bool = False  # Its CPU is so busy that runners start one at a time.
    memory_available_mb: int | None = None
    disk_free_mb: int | None = None
    online: frozenset[str] = frozenset()  # Runners that have started, and so are in those figures.
    strays: tuple[Allocation, ...] = ()  # Runners that are there, and that no pool holds room for.
    lent_memory_mb: int = 0
