"""The rules for routes."""

from collections.abc import Iterable, Iterator

from actors.config.routes import is_split
from actors.model.route import Route, RouteStatus, carriers
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.problems.problem import Problem, few, problem

UNKNOWN_SHOWN_AFTER = 120.0  # Every start of the controller has a moment of it.


def of_routes(snapshot: Snapshot, board: Board, now: float) -> Iterator[Problem]:
    for route in snapshot.routes.values():
        yield from of_route(route, snapshot, board, now)


def of_route(route: Route, snapshot: Snapshot, board: Board, now: float) -> Iterator[Problem]:
    if is_split(snapshot, route):
        yield problem("route.installations_differ", route)
    if route.rescue and not any(snapshot.pools_for(route, it) for it in route.members[1:]):
        yield problem("route.rescue_without_pool", route)
    if route.pinned:
        yield problem("route.pinned", route, member=route.pinned)
    if not snapshot.settings.github.poll_fallback:
        yield problem("route.polling_off", route)
    for it in board.variables.get(route.id, {}).values():
        if it.verdict == "failed":
            yield problem("route.variable_failed", route, variable=it.variable, error=it.error)
        elif it.verdict == "overridden":
            yield problem("route.mirror_overridden", route, variable=it.variable, value=it.holds)
    if status := board.routes.get(route.id):
        yield from _of_load(route, status, snapshot.settings.github.poll_fallback, now)


def member_elsewhere(snapshot: Snapshot, installation_id: str, labels: Iterable[str]) -> str:
    """The member of a route, among these labels, that no pool here is meant to serve."""
    asked, pools = set(map(str.lower, labels)), snapshot.visible_pools.values()
    routes = (it for it in snapshot.routes.values() if it.installation == installation_id)
    members = (label for it in routes for label in it.members if label.lower() in asked)
    return next((it for it in members if not carriers(pools, it)), "")


def _of_load(route: Route, status: RouteStatus, polling: bool, now: float) -> Iterator[Problem]:
    state, since = status.state, status.unknown_since
    if all(it in state.dead for it in route.members):
        yield problem("route.all_dead", route, current=state.current)
    elif state.dead:
        yield problem("route.member_dead", route, members=few(state.dead), current=state.current)
    if polling and since is not None and now - since >= UNKNOWN_SHOWN_AFTER:
        yield problem("route.load_unknown", route, lasted=round(now - since))
