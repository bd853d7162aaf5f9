"""What the scheduler is told."""

from actors.model.platform import Platform
from actors.runtime import message
from actors.sizing.shape import Size


@message
class Demand:
    """All the runner ids that a pool wants placed. It replaces the pool's last demand."""

    pool_id: str
    wanted: tuple[tuple[Platform, tuple[str, ...]], ...] = ()
    jobs: int = 0  # How many of them are for waiting jobs, and not to be kept warm.
    oldest_queued_at: float | None = None
    avoid: str = ""  # A host to use only if no other will do.
    needs: tuple[Size, ...] = ()  # What the waiting jobs needed before.
    most: int | None = None  # How many to place, where that is fewer than all.


@message
class Passed:
    """A pass is over."""

    served: tuple[tuple[str, int], ...] = ()  # How many each pool got. The last served is last.
    out_of_turn: tuple[str, ...] = ()  # Those that got one for fairness.
    finished: tuple[Demand, ...] = ()  # Met or refused: nothing to do until something changes.
    woken: tuple[str, ...] = ()  # Refused earlier, and now worth trying again.


@message
class RoomFor:
    """A host that these refused pools could use has gained room."""

    pool_ids: tuple[str, ...]
