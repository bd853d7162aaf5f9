"""/hosts and /join-tokens"""

from fastapi import APIRouter, Request

from actors.model.host import HostSpec
from actors.model.schema import Duration, Spec, validate
from actors.model.tokens import JoinTokenSpec
from zoomies.api.operations import agents, hosts
from zoomies.api.routes.parameters import Asker, Fields, Name, takes
from zoomies.api.views.agents import CheckupView, RolloutView
from zoomies.api.views.common import Items
from zoomies.api.views.hosts import (
    HostView,
    JoinTokenView,
    NewJoinToken,
    PriorityView,
    RecommendationView,
)

router = APIRouter(tags=["hosts"])


class Cordon(Spec):
    cordoned: bool = True


@router.get("/hosts")
async def list_hosts(caller: Asker) -> Items[HostView]:
    return Items[HostView](items=hosts.listing(caller))


@router.get("/hosts/{id}")
async def get_host(caller: Asker, id: Name) -> HostView:
    return hosts.get(caller, id)


@router.patch("/hosts/{id}", openapi_extra=takes(HostSpec, patch=True))
async def edit_host(
    caller: Asker, id: Name, patch: Fields, confirm: bool = False, dry_run: bool = False
) -> HostView:
    """`runner_profile` is replaced whole. An edit that strands a pool needs `confirm`."""
    return await hosts.edit(caller, id, patch, confirm, dry_run)


@router.delete("/hosts/{id}", status_code=204)
async def delete_host(caller: Asker, id: Name, force: bool = False) -> None:
    await hosts.delete(caller, id, force)


@router.get("/hosts/{id}/recommendation")
async def recommend(caller: Asker, id: Name) -> RecommendationView:
    return hosts.recommendation(caller, id)


@router.post("/hosts/{id}/cordon", openapi_extra=takes(Cordon))
async def cordon_host(caller: Asker, id: Name, fields: Fields) -> HostView:
    return await hosts.cordon(caller, id, validate(Cordon, fields).cordoned)


@router.post("/hosts/{id}/throttle/clear")
async def clear_throttle(caller: Asker, id: Name) -> HostView:
    """Pressure that goes on throttles the host again at its next heartbeat."""
    return await hosts.clear_throttle(caller, id)


@router.post("/hosts/{id}/drain")
async def drain_host(caller: Asker, id: Name, patience: Duration | None = None) -> HostView:
    """Cordons it and retires its runners. A job is stopped only once `patience` has passed."""
    return await hosts.drain(caller, id, patience)


@router.post("/hosts/{id}/priority-check")
async def check_priority(caller: Asker, id: Name) -> PriorityView:
    """Has the agent measure its machine again."""
    return await agents.check_priority(caller, id)


@router.post("/hosts/{id}/health-check")
async def check_health(caller: Asker, id: Name) -> CheckupView:
    return await agents.check_health(caller, id)


@router.post("/hosts/{id}/update", status_code=202)
async def update_host(caller: Asker, id: Name) -> HostView:
    """Its `update` says `updated` only once the agent reports the controller's release."""
    return await agents.update(caller, id)


@router.get("/updates")
async def get_updates(caller: Asker) -> RolloutView:
    return agents.rollout(caller)


@router.get("/join-tokens")
async def list_join_tokens(caller: Asker) -> Items[JoinTokenView]:
    return Items[JoinTokenView](items=hosts.join_tokens(caller))


@router.post("/join-tokens", status_code=201, openapi_extra=takes(JoinTokenSpec))
async def create_join_token(
    caller: Asker, fields: Fields, request: Request, url: str | None = None, private: bool = False
) -> NewJoinToken:
    """`url` is the address for the new host. `private` has `token` and `command` pin the key."""
    proxied = request.headers.get("x-forwarded-proto") == "https"
    reached = request.base_url.replace(scheme="https") if proxied else request.base_url
    return await hosts.create_join_token(caller, fields, str(reached).rstrip("/"), url, private)


@router.get("/join-tokens/{id}")
async def get_join_token(caller: Asker, id: Name) -> JoinTokenView:
    return hosts.join_token(caller, id)


@router.delete("/join-tokens/{id}", status_code=204)
async def delete_join_token(caller: Asker, id: Name) -> None:
    await hosts.delete_join_token(caller, id)
