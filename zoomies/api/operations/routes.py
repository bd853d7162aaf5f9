"""Operations on routes."""

from collections.abc import Mapping
from typing import Any

from actors.config import routes
from actors.model.route import Route
from actors.model.schema import validate
from actors.problems.routes import of_route
from actors.runtime import now
from zoomies.api.caller import Caller, needs
from zoomies.api.views.fleet import ProblemView, problem_views
from zoomies.api.views.routes import PinRequest, RoutesCheck, RouteView, route_view, variable_view


@needs("viewer")
def listing(caller: Caller) -> list[RouteView]:
    found = sorted(caller.snapshot.routes.values(), key=lambda it: it.name)
    return [_view(caller, it) for it in found]


@needs("viewer")
def get(caller: Caller, name: str) -> RouteView:
    return _view(caller, caller.snapshot.route(name))


@needs("operator")
async def create(caller: Caller, fields: Mapping[str, Any]) -> RouteView:
    return _view(caller, await caller.edit(lambda draft: routes.create(draft, fields)))


@needs("operator")
async def edit(caller: Caller, name: str, patch: Mapping[str, Any]) -> RouteView:
    return _view(caller, await caller.edit(lambda draft: routes.edit(draft, name, patch)))


@needs("operator")
async def delete(caller: Caller, name: str) -> None:
    await caller.edit(lambda draft: routes.delete(draft, name))


@needs("operator")
async def pin(caller: Caller, name: str, fields: Mapping[str, Any]) -> RouteView:
    member = validate(PinRequest, fields).member
    return _view(caller, await caller.edit(lambda draft: routes.pin(draft, name, member)))


@needs("operator")
async def unpin(caller: Caller, name: str) -> RouteView:
    return _view(caller, await caller.edit(lambda draft: routes.unpin(draft, name)))


@needs("operator")
async def check(caller: Caller, name: str | None, repair: bool) -> RoutesCheck:
    """Reads the variables of one route, or of all, from GitHub now."""
    snapshot = caller.snapshot
    some = [snapshot.route(name)] if name else list(snapshot.routes.values())
    readings = await caller.fleet.read_variables(some, repair)
    problems = [found for it in some for found in _problems(caller, it)]
    wrong = any(it.verdict in ("differs", "failed") for it in readings)
    return RoutesCheck(
        ok=not wrong and not any(it.severity == "error" for it in problems),
        variables=list(map(variable_view, readings)),
        problems=problems,
    )


def _problems(caller: Caller, route: Route) -> list[ProblemView]:
    return problem_views(of_route(route, caller.snapshot, caller.board, now()))


def _view(caller: Caller, route: Route) -> RouteView:
    return route_view(route, caller.snapshot, caller.board, _problems(caller, route), now())
