"""A host's settings and a pool's needs are checked against each other before either is saved."""

from collections.abc import Iterable

from actors.model.errors import Conflict
from actors.model.host import Host
from actors.model.pool import Pool
from actors.model.settings import Settings
from actors.model.snapshot import Snapshot
from actors.sizing.appetite import appetite_of
from actors.sizing.offer import Offer, offer_for
from actors.sizing.shape import shape_of


def home_of(pool: Pool, hosts: Iterable[Host], settings: Settings) -> Host | None:
    """A host that could ever run the pool. A cordon, a pause or a full disk passes, so is no bar."""
    appetite = appetite_of(pool, settings)
    return next((it for it in hosts if isinstance(offer_for(appetite, shape_of(it)), Offer)), None)


def refuse_stranding(before: Snapshot, after: Snapshot, pool_ids: Iterable[str] = ()) -> None:
    """Raises if a pool that had somewhere to run would have nowhere. Checks all pools by default."""
    for id in pool_ids or after.pools:
        old, pool = before.pools.get(id), after.pools[id]
        if not old or not pool.active or pool.size_class:
            continue
        if home_of(pool, after.hosts.values(), after.settings):
            continue
        if home := home_of(old, before.hosts.values(), before.settings):
            host = after.hosts.get(home.id)
            why = offer_for(appetite_of(pool, after.settings), shape_of(host)) if host else None
            raise Conflict(
                "pool.stranded",
                f"this would leave pool {pool.name} with no host that could run it. "
                f"{home.name} runs it now, but afterwards {why or 'it is gone'}. "
                "Confirm to save anyway",
            )
