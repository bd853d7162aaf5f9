"""Keeps hosts at their recommended capacity and reserves."""

from collections.abc import Iterator

from actors.config.draft import Draft
from actors.config.stranding import home_of
from actors.model.host import Host
from actors.model.settings import Settings
from actors.model.snapshot import Snapshot
from actors.sizing.recommendation import largest_ask, recommend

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
        if status and status.health != "healthy" and host.adjusted_at is not None:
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
    """One host that runs each pool. Only a move of that host can strand the pool."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._hosts = dict(snapshot.hosts)
        self._homes: dict[str, Host | None] | None = None

    def allow(self, host: Host) -> bool:
        pools, settings, hosts = self._snapshot.pools, self._snapshot.settings, self._hosts
        if self._homes is None:
            active = (it for it in pools.values() if it.active)
            self._homes = {it.id: home_of(it, hosts.values(), settings) for it in active}
        old, hosts[host.id] = hosts[host.id], host
        moves = {
            id: home_of(pools[id], hosts.values(), settings)
            for id, home in self._homes.items()
            if home and home.id == host.id
        }
        if not all(moves.values()):
            hosts[host.id] = old
            return False
        self._homes |= moves
        return True
