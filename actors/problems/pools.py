"""The rules that hold a pool's settings against each other and against its hosts.

`homes` are the pool's fits on the hosts that could ever run it.
"""

from collections.abc import Iterable, Iterator

from actors.model.pool import Pool
from actors.model.settings import Settings
from actors.model.snapshot import Snapshot
from actors.problems.problem import Few, Problem, few, listed, problem
from actors.sizing.offer import Offer, held_by
from actors.sizing.shape import UNBOUNDED, free_disk
from actors.sizing.survey import Fit, Survey, total_room

LONGEST_CREATE = 900.0
IMAGES_DOCKER_WAIT = 120.0


def hosts_of(fits: Iterable[Fit]) -> Few:
    return few([host.name for fit in fits for host in fit.kind.hosts])


def lacking(feature: str, homes: list[Fit]) -> list[Fit]:
    return [fit for fit in homes if feature not in fit.kind.hosts[0].machine.features]


def of_settings(pool: Pool, snapshot: Snapshot, homes: list[Fit]) -> Iterator[Problem]:
    yield from _of_limits(pool, snapshot.settings)
    yield from _of_timing(pool, snapshot.settings)
    yield from _of_cache(pool, snapshot, homes)
    if risks := list(_risks(pool, homes)):
        yield problem("pool.dangerous", pool, risks="; ".join(risks))
    for feature, burst in (("elastic_cpu", pool.cpu_burst), ("elastic_memory", pool.memory_burst)):
        if burst.mode == "automatic" and (old := lacking(feature, homes)):
            yield problem(f"pool.{feature}_unsupported", pool, hosts=hosts_of(old))


def _of_limits(pool: Pool, settings: Settings) -> Iterator[Problem]:
    size = pool.resources
    if pool.backend == "process":
        if size.cpus or size.memory_mb or size.pids_limit or pool.size_from_profile:
            yield problem("pool.resources_unenforced", pool)
    elif not (settings.scheduler.default_runner_limits or pool.size_from_profile) and (
        missing := [it for it in ("cpus", "memory_mb") if not getattr(size, it)]
    ):
        yield problem("pool.size_unlimited", pool, missing=" or ".join(missing))


def _of_timing(pool: Pool, settings: Settings) -> Iterator[Problem]:
    timeout, start = pool.timing("provision_timeout", settings), LONGEST_CREATE
    if pool.docker_mode != "none":
        start += pool.timing("docker_wait", settings) or IMAGES_DOCKER_WAIT
    if 0 < timeout <= start:
        yield problem("pool.provision_timeout_short", pool, timeout=timeout, start=start)


def _of_cache(pool: Pool, snapshot: Snapshot, homes: list[Fit]) -> Iterator[Problem]:
    cache, installation = pool.cache, snapshot.installations.get(pool.installation)
    if not cache.enabled:
        return
    if cache.scope == "repository" and installation and installation.is_organisation:
        yield problem("pool.cache_shared", pool, installation=installation.target)
    if cache.size_limit and homes and not f"{cache.source}/".startswith("/dev/shm/"):
        host = min((host for fit in homes for host in fit.kind.hosts), key=free_disk)
        if cache.size_limit > free_disk(host) << 20:
            figures = {"free_mb": free_disk(host), "limit_mb": cache.size_limit >> 20}
            yield problem("pool.cache_above_disk", pool, host=host.name, **figures)


def _risks(pool: Pool, homes: list[Fit]) -> Iterator[str]:
    if pool.docker_mode == "dind":
        yield "each runner has a Docker daemon in a privileged container (dind)"
    if pool.docker_mode == "host-socket":
        yield "jobs get the host's Docker socket, which is root on the host"
    if not pool.ephemeral:
        yield "a runner takes job after job, and each finds what the last one left (not ephemeral)"
    if pool.run_as_root:
        yield "jobs run as root in their container"
    if pool.backend == "process" and (
        shared := [fit for fit in homes if fit.kind.hosts[0].machine.jobs_share_account]
    ):
        yield f"jobs run as the agent's own account on {listed(hosts_of(shared))}"


def of_room(pool: Pool, survey: Survey, homes: list[Fit]) -> Iterator[Problem]:
    if not homes:
        yield problem("pool.no_eligible_host", pool, reason=_why_nowhere(survey.fits(pool)))
        return
    if pool.max_runners > (room := total_room(homes)):
        yield problem("pool.max_above_room", pool, max_runners=pool.max_runners, room=room)
    fixed = bool(pool.resources.cpus and pool.resources.memory_mb)
    over: list[Fit] = []
    under: list[Fit] = []
    for fit in homes:
        slots = fit.kind.shape.slots
        if 0 < fit.room < slots and _fitting(fit) < slots:
            over.append(fit)
        elif fixed and 0 < slots == fit.room < _fitting(fit) and _measured(fit):
            under.append(fit)
    # An automatic pool's maximum follows what fits, so its hosts' slots promise nothing.
    for code, fits in (("pool.host_overcommitted", over), ("pool.size_strands_hosts", under)):
        if fits and not pool.size_class:
            kind = fits[0].kind
            figures = {"slots": kind.shape.slots, "fitting": _fitting(fits[0])}
            yield problem(code, pool, hosts=hosts_of(fits), host=kind.hosts[0].name, **figures)


def _fitting(fit: Fit) -> int:
    assert isinstance(fit.offer, Offer)
    return held_by(fit.offer, fit.kind.shape.allocatable)


def _measured(fit: Fit) -> bool:
    return UNBOUNDED not in fit.kind.shape.allocatable


def _why_nowhere(fits: list[Fit]) -> str:
    """Hosts that the pool is meant for say more than those that it is not."""
    if not fits:
        return "no host has joined"
    telling = next((fit for fit in fits if fit.reached), fits[0])
    others = sum(len(fit.kind.hosts) for fit in fits) - 1
    rest = f" ({others} more kept off too)" if others else ""
    return f"{telling.kind.hosts[0].name}{rest} is kept off because {telling.offer}"
