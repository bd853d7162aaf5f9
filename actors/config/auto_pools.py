"""Size classes for hosts, and a pool for each class and architecture among them."""

from collections.abc import Iterator
from dataclasses import dataclass

from actors.config.draft import Draft
from actors.config.pools import installation_for
from actors.model.errors import Invalid
from actors.model.fleet_file import AUTOMATIC_PREFIXES
from actors.model.host import Host
from actors.model.pool import Pool
from actors.model.settings import SIZE_CLASSES, SizeClass
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.sizing.classes import FAMILY, label_of, labelled_class, measured_class
from actors.sizing.survey import Survey

RECOUNT = 60.0


@dataclass(frozen=True, slots=True)
class Proposal:
    """The pool that a class should have. Its id is empty until it exists."""

    pool: Pool
    hosts: int
    room: int
    blocked: str = ""  # Why it cannot be made.
    unfit: str = ""  # Why none of its hosts could ever run it.


def classify(draft: Draft, drifting: dict[str, tuple[SizeClass, float]]) -> Iterator[float]:
    """`drifting` remembers since when a host has measured as another class than its own."""
    settings, moved = draft.snapshot.settings, []
    if settings.scheduler.auto_pools == settings.scheduler.size_routing == "off":
        drifting.clear()
        return
    for host in draft.snapshot.hosts.values():
        label = labelled_class(host)
        found = label or measured_class(host, settings)
        earlier = drifting.pop(host.id, None)
        if not found or found == host.size_class:
            continue
        since = earlier[1] if earlier and earlier[0] == found else draft.now
        due = since + settings.scheduler.size_class_hold
        if host.size_class and not label and draft.now < due:
            drifting[host.id] = found, since
            yield due
        else:
            moved.append(host.model_copy(update={"size_class": found}))
            draft.audit("host.size_class", host.name, size_class=found)
    if moved:
        draft.put(*moved)


def keep(draft: Draft) -> Iterator[float]:
    if draft.snapshot.settings.scheduler.auto_pools != "on":
        return
    for proposal in propose(draft.snapshot, draft.board, draft.now):
        pool = proposal.pool
        if proposal.blocked or pool == draft.snapshot.pools.get(pool.id):
            continue
        draft.put(pool if pool.id else pool.model_copy(update={"id": draft.new_id("pool")}))
        kind = "pool.auto_resize" if pool.id else "pool.auto_create"
        draft.audit(kind, pool.name, max_runners=pool.max_runners, enabled=pool.enabled)
    yield draft.now + RECOUNT


def propose(snapshot: Snapshot, board: Board, now: float) -> list[Proposal]:
    rules = snapshot.settings.scheduler
    if rules.auto_pools == "off":
        return []
    grace = rules.auto_pools_host_grace
    hosts = [it for it in snapshot.hosts.values() if _counts(it, board, now - grace)]
    survey = Survey(hosts, (), snapshot.settings)
    proposals = (
        _proposal(snapshot, survey, arch, size_class)
        for arch in AUTOMATIC_PREFIXES
        for size_class in SIZE_CLASSES
    )
    return [it for it in proposals if it.hosts or it.pool.id]


def _counts(host: Host, board: Board, heard_since: float) -> bool:
    status = board.hosts.get(host.id)
    if status and (status.health == "incompatible" or status.silent_since < heard_since):
        return False
    return not host.cordoned


def _proposal(snapshot: Snapshot, survey: Survey, arch: str, size_class: SizeClass) -> Proposal:
    rules, name = snapshot.settings.scheduler, f"{AUTOMATIC_PREFIXES[arch]}-{size_class}"
    pools = snapshot.visible_pools.values()
    pool = next((it for it in pools if it.size_class and it.name == name), None) or Pool(
        id="",
        name=name,
        labels=(FAMILY, label_of(size_class), "linux", arch),
        size_from_profile=True,
        size_class=size_class,
    )
    pool = pool.model_copy(update={"docker_mode": rules.auto_pools_docker_mode})
    if rules.auto_pools_docker_mode == "none":  # A sidecar needs Docker; otherwise Podman will do.
        podman = pool.model_copy(update={"backend": "podman"})
        docker = pool.model_copy(update={"backend": "docker"})
        pool = podman if survey.room(podman) > survey.room(docker) else docker
    else:
        pool = pool.model_copy(update={"backend": "docker"})
    room = survey.room(pool)
    most = max(min(room, pool.auto.cap or room), 1)
    update: dict[str, object] = {
        "max_runners": most,
        "min_runners": min(pool.auto.warm, most),
        "enabled": room > 0 and not pool.auto.paused,
    }
    blocked = ""
    if not pool.id:
        try:
            update["installation"] = installation_for(snapshot, rules.auto_pools_installation).id
        except Invalid as error:
            blocked = f"scheduler.auto_pools_installation: {error.cause}"
        for other in pools:
            if other.name.lower() == name:
                blocked = f"pool {other.name} has its name"
            elif not other.size_class and label_of(size_class) in map(str.lower, other.labels):
                blocked = f"pool {other.name} has its label {label_of(size_class)}"
    hosts = sum(len(fit.kind.hosts) for fit in survey.fits(pool) if fit.reached)
    unfit = ""
    if hosts and not survey.homes(pool):
        host = next(fit for fit in survey.fits(pool) if fit.reached).kind.hosts[0]
        pair = " (with a sidecar it needs 2 CPUs and 4 GB)" * (pool.docker_mode == "dind")
        unfit = (
            f"its runner's size does not work on {host.name}{pair}; change that host's standard, "
            f"or runners.{size_class}_cpus and runners.{size_class}_memory_mb"
        )
    return Proposal(pool.model_copy(update=update), hosts, room, blocked, unfit)
