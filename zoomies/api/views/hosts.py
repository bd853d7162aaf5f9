"""A host with what follows from its settings, and the tokens that hosts join with."""

from typing import Literal

from actors.model.checkup import Check
from actors.model.frames import ImageState, Usage
from actors.model.host import Host, HostSpec, Machine
from actors.model.schema import Spec
from actors.model.settings import Backend, SizeClass
from actors.model.tokens import JoinToken, JoinTokenSpec
from actors.model.views import Committed, Health, Hold, HostStatus
from actors.sizing.shape import shape_of, throttled_slots
from zoomies.api.caller import Caller
from zoomies.api.views.agents import JoinCommands, UpdateView, update_view
from zoomies.api.views.common import Moment, cores, measured

_TYPED = tuple(HostSpec.model_fields)
UNHEARD = HostStatus(silent_since=0.0)


class HostView(HostSpec):
    id: str
    embedded: bool
    machine: Machine
    platform: str
    backends: tuple[Backend, ...]
    size_class: SizeClass | None
    health: Health
    healthy: bool
    joined_at: Moment
    seen_at: Moment | None
    score: int
    """The pin if there is one, or else what the machine earns."""
    slots: int
    slots_limited_by: Literal["cpu", "memory", "capacity"]
    effective_capacity: int
    """Its slots, less what a throttle takes."""
    runners: int
    free: int
    allocatable_cpus: float | None
    allocatable_memory_mb: int | None
    share_cpus: float | None
    share_memory_mb: int | None
    committed_cpus: float
    committed_memory_mb: int
    usage: Usage | None
    hold: Hold | None
    throttle_rung: int
    throttle_reason: str
    lent_cpus: float
    lent_memory_mb: int
    images: tuple[ImageState, ...]
    update: UpdateView
    checks: tuple[Check, ...]
    checked_at: Moment | None


def host_view(host: Host, caller: Caller) -> HostView:
    board = caller.board
    shape, status = shape_of(host), board.hosts.get(host.id, UNHEARD)
    committed = board.committed.get(host.id) or Committed()
    effective = throttled_slots(shape.slots, status.rung)
    return HostView.model_construct(
        **{key: getattr(host, key) for key in _TYPED},
        id=host.id,
        embedded=host.embedded,
        machine=host.machine,
        platform=str(shape.platform),
        backends=shape.backends,
        size_class=host.size_class,
        health=status.health,
        healthy=status.health == "healthy",
        joined_at=host.joined_at,
        seen_at=status.seen_at,
        score=shape.score,
        slots=shape.slots,
        slots_limited_by=shape.limited_by,
        effective_capacity=effective,
        runners=committed.runners,
        free=max(effective - committed.runners, 0),
        allocatable_cpus=cores(shape.allocatable.cpus),
        allocatable_memory_mb=measured(shape.allocatable.memory_mb),
        share_cpus=cores(shape.share.cpus or None),
        share_memory_mb=shape.share.memory_mb or None,
        committed_cpus=committed.cpus / 100,
        committed_memory_mb=committed.memory_mb,
        usage=status.usage,
        hold=status.hold,
        throttle_rung=status.rung,
        throttle_reason=status.throttle_reason,
        lent_cpus=sum(it.lent_cpus for it in status.runners) / 100,
        lent_memory_mb=sum(it.lent_memory_mb for it in status.runners),
        images=status.images,
        update=update_view(host, caller),
        checks=status.condition.checks,
        checked_at=status.condition.checked_at,
    )


class RecommendationView(Spec):
    capacity: int
    reserve_cpus: int
    reserve_memory_mb: int
    reserve_disk_mb: int
    limited_by: Literal["cpu", "memory", "disk"]
    runner_cpus: float
    """The runner that it counts in: the largest that a pool asks for."""
    runner_memory_mb: int


class PriorityView(Spec):
    score: int
    measured_score: int
    override: int | None
    machine: Machine
    seen_at: Moment | None


class JoinTokenView(JoinTokenSpec):
    id: str
    state: Literal["open", "used", "expired"]
    expires_at: Moment
    used_by: str | None


class NewJoinToken(JoinTokenView):
    token: str
    """Shown this once."""
    private_token: str
    """The same token, pinning the controller's own key."""
    command: str
    """The line to paste on Linux or macOS. It is private where plain HTTP is the other way."""
    commands: JoinCommands
    note: str | None
    """Set when another machine could not reach the address in these."""


def join_token_view(token: JoinToken, now: float) -> JoinTokenView:
    return JoinTokenView.model_construct(
        **{key: getattr(token, key) for key in JoinTokenSpec.model_fields},
        id=token.id,
        state="used" if token.used_by else "expired" if token.expires_at <= now else "open",
        expires_at=token.expires_at,
        used_by=token.used_by or None,
    )
