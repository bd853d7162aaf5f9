"""Edits to routes."""

from collections.abc import Mapping
from typing import Any

from actors.config.draft import Draft, differences
from actors.config.pools import installation_for
from actors.model.errors import Conflict, Invalid
from actors.model.route import MOST_ROUTES, SPLIT, Route, RouteSpec, clash, homes
from actors.model.schema import patched, suggest, validate
from actors.model.snapshot import Snapshot, named


def create(draft: Draft, fields: Mapping[str, Any]) -> Route:
    spec = validate(RouteSpec, patched(RouteSpec, {}, fields))
    if len(draft.snapshot.routes) >= MOST_ROUTES:
        raise Conflict("limit", f"a controller holds at most {MOST_ROUTES} routes; delete one")
    route = _checked(draft.snapshot, Route.model_construct(**dict(spec), id=draft.new_id("route")))
    draft.put(route)
    draft.audit("route.create", route.name, route_id=route.id, members=list(route.members))
    return route


def edit(draft: Draft, name: str, patch: Mapping[str, Any]) -> Route:
    old = draft.snapshot.route(name)
    current = old.model_dump(include=set(RouteSpec.model_fields))
    spec = validate(RouteSpec, patched(RouteSpec, current, patch))
    changed = dict(spec) | {"installation": spec.installation or old.installation}
    route = _checked(draft.snapshot, old.model_copy(update=changed))
    if route.installation != old.installation:
        raise Invalid("cannot change; make another route instead", "installation")
    if route.pinned and route.pinned not in route.members:
        raise Conflict(
            "route.pinned", f"route {old.name} is pinned to {old.pinned}; unpin it first", "members"
        )
    if changes := differences(RouteSpec, old, route):
        draft.put(route)
        draft.audit("route.edit", route.name, **changes)
    return route


def delete(draft: Draft, name: str) -> None:
    """Its variables keep their last values, since workflows may still read them."""
    route = draft.snapshot.route(name)
    draft.delete(route)
    draft.audit("route.delete", route.name)


def pin(draft: Draft, name: str, member: str) -> Route:
    route = draft.snapshot.route(name)
    label = next((it for it in route.members if it.lower() == member.lower()), None)
    if label is None:
        hint = suggest(member, route.members) or f"; its members are {', '.join(route.members)}"
        raise Invalid(f"{member!r} is no member of route {route.name}{hint}", "member")
    if label != route.pinned:
        draft.put(route := route.model_copy(update={"pinned": label}))
        draft.audit("route.pin", route.name, member=label)
    return route


def unpin(draft: Draft, name: str) -> Route:
    route = draft.snapshot.route(name)
    if route.pinned:
        draft.audit("route.unpin", route.name, member=route.pinned)
        draft.put(route := route.model_copy(update={"pinned": ""}))
    return route


def is_split(snapshot: Snapshot, route: RouteSpec) -> bool:
    return homes(route, list(snapshot.visible_pools.values())) == set()


def _checked(snapshot: Snapshot, route: Route) -> Route:
    """Holds a route against the rest of the fleet, and turns its installation's name into an id."""
    others = [it for it in snapshot.routes.values() if it.id != route.id]
    if twin := named(others, route.name):
        raise Conflict("route.name_taken", f"there is already a route named {twin.name}", "name")
    given = route.installation
    if not given and (found := homes(route, list(snapshot.visible_pools.values()))) is not None:
        if not found:
            raise Invalid(SPLIT, "members")
        given = found.pop() if len(found) == 1 else ""
    installation = installation_for(snapshot, given)
    route = route.model_copy(update={"installation": installation.id})
    if is_split(snapshot, route):
        raise Invalid(SPLIT, "members")
    if route.repository and not installation.covers(route.repository):
        raise Invalid(f"is not in {installation.target}", "repository")
    scope = snapshot.scope_of(route).lower()
    for other in (it for it in others if snapshot.scope_of(it).lower() == scope):
        if misfit := clash(route, other):
            raise Invalid(str(misfit), misfit.field)
        if other.installation != route.installation and (
            other.variable.upper() == route.variable.upper()
        ):
            message = f"route {other.name} writes it through another installation; choose another"
            raise Invalid(message, "variable")
    return route
