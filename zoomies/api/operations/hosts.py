"""Operations on hosts and on join tokens."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from actors.config import hosts, throttles
from actors.model.errors import Conflict, NotFound
from actors.runtime import now
from actors.sizing.recommendation import largest_ask, recommend
from actors.sizing.shape import score_of, shape_of
from zoomies.api.caller import Caller, needs
from zoomies.api.operations.join_lines import Doorway
from zoomies.api.views.common import name_order
from zoomies.api.views.hosts import (
    UNHEARD,
    HostView,
    JoinTokenView,
    NewJoinToken,
    PriorityView,
    RecommendationView,
    host_view,
    join_token_view,
)


@needs("viewer")
def listing(caller: Caller) -> list[HostView]:
    found = sorted(caller.snapshot.hosts.values(), key=lambda it: name_order(it.name))
    return [host_view(it, caller) for it in found]


@needs("viewer")
def get(caller: Caller, name: str) -> HostView:
    return host_view(caller.snapshot.host(name), caller)


@needs("operator")
async def edit(
    caller: Caller,
    name: str,
    patch: Mapping[str, Any],
    confirm: bool = False,
    dry_run: bool = False,
) -> HostView:
    make = partial(hosts.edit, name=name, patch=patch, confirm=confirm)
    if dry_run:
        host, draft = caller.fleet.rehearse(make)
        return host_view(draft.snapshot.hosts[host.id], caller)
    return get(caller, (await caller.edit(make)).id)  # Auto-adjust may have moved it since.


@needs("operator")
async def cordon(caller: Caller, name: str, cordoned: bool) -> HostView:
    return await edit(caller, name, {"cordoned": cordoned})


@needs("operator")
async def clear_throttle(caller: Caller, name: str) -> HostView:
    return get(caller, (await caller.edit(partial(throttles.clear, name=name))).id)


@needs("operator")
async def drain(caller: Caller, name: str, patience: float | None) -> HostView:
    host = await cordon(caller, name, True)
    await caller.edit(lambda draft: draft.audit("host.drain", host.name, patience=patience))
    caller.fleet.drain_host(host.id, patience)
    return host


@needs("admin")
async def delete(caller: Caller, name: str, force: bool) -> None:
    await caller.edit(lambda draft: hosts.delete(draft, name, force))


@needs("viewer")
def recommendation(caller: Caller, name: str) -> RecommendationView:
    snapshot = caller.snapshot
    host, ask = snapshot.host(name), largest_ask(snapshot.pools.values(), snapshot.settings)
    if not (advice := recommend(host, ask)):
        raise Conflict(
            "host.resources_unknown",
            f"{host.name} has not reported its CPUs and memory; set its capacity by hand",
        )
    return RecommendationView(
        **advice._asdict(), runner_cpus=ask.cpus / 100, runner_memory_mb=ask.memory_mb
    )


@needs("operator")
def priority(caller: Caller, name: str) -> PriorityView:
    """From the agent's latest measurements, which placement follows as soon as they arrive."""
    host = caller.snapshot.host(name)
    return PriorityView(
        score=shape_of(host).score,
        measured_score=score_of(host.machine),
        override=host.priority.override,
        machine=host.machine,
        seen_at=caller.board.hosts.get(host.id, UNHEARD).seen_at,
    )


@needs("admin")
def join_tokens(caller: Caller) -> list[JoinTokenView]:
    found = sorted(caller.snapshot.join_tokens.values(), key=lambda it: -it.expires_at)
    return [join_token_view(it, now()) for it in found]


@needs("admin")
def join_token(caller: Caller, id: str) -> JoinTokenView:
    if not (token := caller.snapshot.join_tokens.get(id)):
        raise NotFound(f"there is no join token {id!r}; see `zoomies hosts join-token list`")
    return join_token_view(token, now())


@needs("admin")
async def create_join_token(
    caller: Caller,
    fields: Mapping[str, Any],
    url: str,
    typed_url: str | None = None,
    private: bool = False,
) -> NewJoinToken:
    """`url` is the controller's, as the caller reached it."""
    doorway = Doorway(caller.snapshot.settings.server, caller.fleet.world.pins(), url, typed_url)
    token, secret = await caller.edit(lambda draft: hosts.create_join_token(draft, fields))
    shown = dict(join_token_view(token, now()))
    return NewJoinToken.model_construct(**shown, **doorway.lines(secret, private))


@needs("admin")
async def delete_join_token(caller: Caller, id: str) -> None:
    await caller.edit(lambda draft: hosts.delete_join_token(draft, id))
