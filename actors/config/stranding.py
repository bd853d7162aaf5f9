"""A host's settings and a pool's needs are checked against each other before either is saved."""

from collections.abc import Iterable

from actors.model.errors import Conflict
from actors.model.pool import Pool
from actors.model.settings import Settings
from actors.model.snapshot import Snapshot
from actors.sizing.appetite import appetite_of
from actors.sizing.offer import Offer, offer_for
from actors.sizing.shape import Shape, shape_of


def shapes_of(snapshot: Snapshot) -> dict[str, Shape]:
    return {id: shape_of(host) for id, host in snapshot.hosts.items()}


def home_of(pool: Pool, shapes: dict[str, Shape], settings: Settings) -> str | None:
    """The last host that could ever run the pool. A cordon, a pause or a full disk is no bar."""
    appetite = appetite_of(pool, settings)
    homes = (id for id in reversed(shapes) if isinstance(offer_for(appetite, shapes[id]), Offer))
    return next(homes, None)


def refuse_stranding(before: Snapshot, after: Snapshot, pool_ids: Iterable[str] = ()) -> None:
    """Raises if a pool that had somewhere to run would have nowhere. By default, of any pool."""
    shapes, earlier = shapes_of(after), None
    for id in pool_ids or after.pools:
        old, pool = before.pools.get(id), after.pools[id]
        if not old or not pool.active or pool.size_class or home_of(pool, shapes, after.settings):
            continue
        earlier = earlier or shapes_of(before)
        if home := home_of(old, earlier, before.settings):
            shape = shapes.get(home)
            why = offer_for(appetite_of(pool, after.settings), shape) if shape else None
            raise Conflict(
                "pool.stranded",
                f"this would leave pool {pool.name} with no host that could run it. "
                f"{before.hosts[home].name} can run it now, but afterwards {why or 'it is gone'}. "
                "To save anyway, confirm (--confirm, or ?confirm=true)",
            )
