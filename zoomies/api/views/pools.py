"""A pool with its load, and what one of its runners would be on each host."""

from collections.abc import Iterator
from typing import Literal

from actors.config.draft import redacted
from actors.model.host import Host
from actors.model.pool import Pool, PoolSpec
from actors.model.runner import Folders, RunnerState, Source
from actors.model.schema import Spec
from actors.model.settings import SizeClass
from actors.model.snapshot import Snapshot
from actors.model.views import Board, PoolStatus
from actors.placement.refusal import sentence
from actors.sizing.folders import ON_DISK, folders_for, proposed_limit
from actors.sizing.offer import Offer
from actors.sizing.survey import SPLITS, Fit, Survey
from zoomies.api.views.common import Moment, cores, name_in
from zoomies.api.views.fleet import ProblemView

Whose = Literal["pool", "host_standard", "fleet_default", "share", "minimum", "reduced"]


class PoolView(PoolSpec):
    """The values in `env` are blank."""

    id: str
    version: int
    """Give it back with an edit, which is then refused if another came first."""
    installation_target: str | None
    size_class: SizeClass | None
    deleting: bool
    effective_image: str
    room: int
    """What its hosts could hold when empty, whatever max_runners is."""
    live: int
    desired: int
    runners: dict[RunnerState, int]
    queued: int
    oldest_queued_at: Moment | None
    refusal: str | None
    """Why no host takes its next runner."""
    start_failure: str | None
    retry_at: Moment | None


def pool_view(pool: Pool, snapshot: Snapshot, board: Board, survey: Survey) -> PoolView:
    status, refusal = board.pools.get(pool.id) or PoolStatus(), board.refusals.get(pool.id)
    fields = {key: getattr(pool, key) for key in PoolSpec.model_fields}
    fields["env"] = redacted("env", pool.env)
    return PoolView.model_construct(
        **fields,
        id=pool.id,
        version=pool.version,
        installation_target=name_in(snapshot.installations, pool.installation),
        size_class=pool.size_class,
        deleting=bool(pool.deleting),
        effective_image=pool.runner_image(snapshot.settings),
        room=survey.room(pool),
        live=status.live,
        desired=status.desired,
        runners=dict(status.runners),
        queued=status.queued,
        oldest_queued_at=status.oldest_queued_at,
        refusal=sentence(refusal) if refusal else None,
        start_failure=status.failures.cause if status.failures else None,
        retry_at=status.failures.retry_at if status.failures else None,
    )


class SizeOnHost(Spec):
    """What one runner is charged there, and whose figure each is."""

    id: str
    name: str
    room: int
    excluded: str | None
    cpus: float | None
    cpus_from: Whose | None
    memory_mb: int | None
    memory_from: Whose | None
    source: Source | None
    sidecar_cpus: float | None
    sidecar_memory_mb: int | None
    folders: Folders
    floor_cpus: float | None
    floor_memory_mb: int | None
    ceiling_cpus: float | None
    ceiling_memory_mb: int | None


class Split(Spec):
    """A preset division of a Docker-in-Docker pair, and the room that the pool has with it."""

    name: str
    daemon_cpu_share_percent: int
    daemon_memory_share_percent: int
    room: int


class PoolDetail(PoolView):
    hosts: list[SizeOnHost]
    splits: list[Split]
    proposed_memory_mb: int | None
    """A limit that would leave jobs their memory beside the in-memory folders."""
    warnings: list[ProblemView]


def pool_detail(
    pool: Pool, snapshot: Snapshot, board: Board, survey: Survey, warnings: list[ProblemView]
) -> PoolDetail:
    hosts = [size for fit in survey.fits(pool) for size in _sizes(pool, fit)]
    prices = survey.price_splits(pool) if pool.docker_mode == "dind" else {}
    limit = pool.resources.memory_mb
    return PoolDetail.model_construct(
        **dict(pool_view(pool, snapshot, board, survey)),
        hosts=sorted(hosts, key=lambda it: it.name),
        splits=[
            Split(
                name=name,
                daemon_cpu_share_percent=SPLITS[name].cpus,
                daemon_memory_share_percent=SPLITS[name].memory_mb,
                room=room,
            )
            for name, room in prices.items()
        ],
        proposed_memory_mb=proposed_limit(pool.tmpfs, limit) if limit else None,
        warnings=warnings,
    )


def _sizes(pool: Pool, fit: Fit) -> Iterator[SizeOnHost]:
    """Hosts of one kind differ only in their ceilings, so the rest is worked out once."""
    known: dict[object, SizeOnHost] = {}
    for host in fit.kind.hosts:
        standard = host.runner_profile.standard
        ceilings = standard.burst_max_cpus, standard.burst_max_memory_mb
        size = known[ceilings] = known.get(ceilings) or _size_on(host, pool, fit)
        yield size.model_copy(update={"id": host.id, "name": host.name})


def _size_on(host: Host, pool: Pool, fit: Fit) -> SizeOnHost:
    allocation, charge, profile = fit.allocation, fit.charge, host.runner_profile
    return SizeOnHost(
        id=host.id,
        name=host.name,
        room=fit.room,
        excluded=fit.excluded,
        cpus=cores(charge.cpus or None),
        cpus_from=_whose(fit, 0),
        memory_mb=charge.memory_mb or None,
        memory_from=_whose(fit, 1),
        source=allocation.source if allocation else None,
        sidecar_cpus=cores(allocation.sidecar.cpus or None) if allocation else None,
        sidecar_memory_mb=(allocation.sidecar.memory_mb or None) if allocation else None,
        folders=folders_for(pool, host, allocation) if allocation else ON_DISK,
        floor_cpus=profile.minimum.cpus or None,
        floor_memory_mb=profile.minimum.memory_mb or None,
        ceiling_cpus=profile.standard.burst_max_cpus or None,
        ceiling_memory_mb=profile.standard.burst_max_memory_mb or None,
    )


def _whose(fit: Fit, figure: int) -> Whose | None:
    appetite, shape, charge = fit.appetite, fit.kind.shape, fit.charge[figure]
    if not charge or not isinstance(fit.offer, Offer):
        return None
    if charge < fit.offer.charge[figure]:
        return "reduced"
    if appetite.typed[figure]:
        return "pool"
    if not appetite.fallback:
        return "share" if charge == shape.share[figure] else "minimum"
    if charge > (shape.standard[figure] or appetite.fallback[figure]):
        return "minimum"
    return "host_standard" if shape.standard[figure] else "fleet_default"


class HostPull(Spec):
    name: str
    state: Literal["waiting", "pulling", "ready", "failed", "unreachable"]
    percent: int = 0
    error: str = ""


class PrewarmView(Spec):
    round: int
    """Names this request when its progress is asked for."""
    image: str
    done: bool
    hosts: list[HostPull]


class AutoPoolView(Spec):
    name: str
    size_class: SizeClass | None
    pool_id: str | None
    """Null until the pool exists."""
    labels: tuple[str, ...]
    hosts: int
    room: int
    max_runners: int
    enabled: bool
    blocked: str | None
