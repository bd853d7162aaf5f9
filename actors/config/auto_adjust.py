"""Keeps hosts at their recommended capacity and reserves."""

from collections.abc import Iterator

from actors.config.draft import Draft
from actors.config.stranding import home_of, shapes_of
from actors.model.host import Host
from actors.model.settings import Settings
from actors.model.snapshot import Snapshot
from actors.sizing.recommendation import largest_ask, recommend
from actors.sizing.shape import Shape, shape_of

REST = 300.0


def is_kept(host: Host, settings: Settings) -> bool:
    return settings.scheduler.host_auto_adjust if host.auto_adjust is None else host.auto_adjust


def adjust(draft: Draft) -> Iterator[float]:
    """Yields the times at which a move that has to wait can be made."""
    snapshot = draft.snapshot
    ask = largest_ask(snapshot.pools.values(), snapshot.settings)
    homes, moved = _Homes(snapshot), []
    for host in snapshot.hosts.values():
        if not is_kept(host, snapshot.settings) or not host.capacity or host.cordoned:
            continue
        advice = recommend(host, ask)
        if not advice or all(getattr(host, key) == it for key, it in advice.figures.items()):
            continue
        status = draft.board.hosts.get(host.id)
        # One that has only just joined has not been heard yet, and is not silent for that.
        joining = host.adjusted_at is None and (not status or status.health == "unknown")
        if status and status.health != "healthy" and not joining:
            yield draft.now + REST
        elif host.adjusted_at is not None and draft.now < host.adjusted_at + REST:
            yield host.adjusted_at + REST
        elif homes.allow(
            new := host.model_copy(update=advice.figures | {"adjusted_at": draft.now})
        ):
            moved.append(new)
            reason = f"its {advice.limited_by} holds {advice.capacity} runner(s)"
            draft.audit("host.auto_adjust", host.name, reason=reason, **advice.figures)
    if moved:
        draft.put(*moved)


class _Homes:
    """One host that runs each pool. Only a move of that host can strand the pool.

    It is the last such host, and hosts move in order, so a pool looks for another home only once.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._shapes: dict[str, Shape] = {}
        self._homes: dict[str, str | None] = {}

    def allow(self, host: Host) -> bool:
        if not shape_of(host).slots:  # The reserve would leave less than its own standard runner.
            return False
        pools, settings, shapes = self._snapshot.pools, self._snapshot.settings, self._shapes
        if not shapes:
            shapes |= shapes_of(self._snapshot)
            active = (it for it in pools.values() if it.active)
            self._homes = {it.id: home_of(it, shapes, settings) for it in active}
        old, shapes[host.id] = shapes[host.id], shape_of(host)
        moves = {
            id: home_of(pools[id], shapes, settings)
            for id, home in self._homes.items()
            if home == host.id
        }
        if not all(moves.values()):
            shapes[host.id] = old
            return False
        self._homes |= moves
        return True
