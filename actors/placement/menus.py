"""Each pool's menus, built when first asked for and shared by pools that want the same."""

from collections import Counter
from itertools import islice

from actors.model.platform import Platform
from actors.model.snapshot import Snapshot
from actors.model.units import format_cpus, format_memory
from actors.model.views import Cause, Refusal
from actors.placement.ledger import Ledger
from actors.placement.menu import Menu, Wish
from actors.placement.refusal import refusal_of
from actors.scheduler.messages import Demand
from actors.sizing.appetite import Appetite, appetite_of
from actors.sizing.offer import covers
from actors.sizing.shape import Size

MOST_MENUS = 5000
FULL_OF_RUNNERS: tuple[Cause, ...] = ("at_capacity", "short_cpu", "short_memory")


class Menus:
    """Good for one set of pools and settings."""

    def __init__(self, ledger: Ledger, snapshot: Snapshot) -> None:
        self._ledger = ledger
        self._settings = snapshot.settings
        self._appetites: dict[str, Appetite] = {
            id: appetite_of(pool, snapshot.settings) for id, pool in snapshot.pools.items()
        }
        self._menus: dict[Wish, Menu] = {}
        self._regrouped = ledger.regrouped

    def __contains__(self, pool_id: str) -> bool:
        return pool_id in self._appetites

    def of(self, demand: Demand, platform: Platform) -> Menu:
        plain = self._menu(Wish(self._appetites[demand.pool_id], platform, Size()))
        if not demand.needs:
            return plain
        # A job that no host could ever hold is left out, so that it holds no other job back.
        hosts = [group.shape.allocatable for group in plain.dishes]
        need = Size()
        for one in sorted(demand.needs, key=lambda it: (-it.memory_mb, -it.cpus)):
            both = Size(*map(max, need, one))
            if any(covers(host, both) for host in hosts):
                need = both
        return self._menu(plain.wish._replace(need=need))

    def _menu(self, wish: Wish) -> Menu:
        if self._regrouped != self._ledger.regrouped or len(self._menus) > MOST_MENUS:
            self._menus, self._regrouped = {}, self._ledger.regrouped
        if not (menu := self._menus.get(wish)):
            menu = self._menus[wish] = Menu(wish, self._ledger, self._settings.scheduler.host_order)
        return menu

    def refusal(self, menu: Menu, warm: set[str]) -> Refusal:
        """`warm` are other pools' runners that stay. No finishing job frees a host full of them."""
        counts, detail = menu.causes(), ""
        reservations = self._ledger.reservations
        for seat in {reservations[id].seat for id in warm if id in reservations}:
            dish = menu.dishes.get(seat.group) if seat.group else None
            cause = dish and (seat.cause or dish.shortage(seat))
            if cause in FULL_OF_RUNNERS and warm.issuperset(seat.reservations):
                counts[cause] -= 1
                counts["warm"] += 1
        if counts["history"]:
            detail = self._short_of_history(menu)
        elif counts["backend"] and not menu.dishes:
            detail = self._no_backend(menu)
        return refusal_of(menu.wish.appetite.backend, counts, detail)

    def _short_of_history(self, menu: Menu) -> str:
        need = menu.wish.need
        seat, left = next(
            (seat, dish.left(seat))
            for group, dish in menu.dishes.items()
            for *_, seat in group.open
            if dish.shortage(seat) == "history"
        )
        figure = int(left.memory_mb < need.memory_mb)
        show, name = (format_cpus, format_memory)[figure], seat.host.name if seat.host else seat.id
        return (
            f"held off {name}: jobs waiting need ~{show(need[figure])}, it has {show(left[figure])}"
        )

    def _no_backend(self, menu: Menu) -> str:
        """The agent's own words on the missing backend, and the backends that there are."""
        backend, ledger = menu.wish.appetite.backend, self._ledger
        hosts = (seat.host for seat in ledger.seats.values() if seat.host)
        said = (
            f"{host.name} says: {host.machine.unavailable[backend]}"
            for host in hosts
            if backend in host.machine.unavailable
        )
        offered = Counter(it for shape in ledger.groups for it in shape.backends if it != backend)
        others = [f"the hosts offer {', '.join(offered)}"] if offered else []
        return "; ".join([*islice(said, 1), *others])
