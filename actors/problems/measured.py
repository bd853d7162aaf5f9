"""The rules for what hosts measure: throttles, folders, and the two halves of a pair."""

from collections import defaultdict
from collections.abc import Iterator

from actors.host.findings import JOBS_KEPT, REMEMBERED
from actors.model.host import Host
from actors.model.pool import Folder, Pool
from actors.model.snapshot import Snapshot
from actors.model.views import Board, HostStatus, PairSample
from actors.problems.explanation import PLACES
from actors.problems.problem import Problem, few, problem
from actors.sizing.appetite import Appetite, appetite_of
from actors.sizing.folders import asked_size
from actors.sizing.pair_share import LEAST_MOVE, STEP, better_share
from actors.sizing.shape import Size, reserve_of
from actors.sizing.survey import Survey, fit_of, total_room

DISK_BOUND_AFTER = 600.0
FULL_FOLDER_SHOWN = 3600.0
SHARES = {"cpus": "daemon_cpu_share_percent", "memory_mb": "daemon_memory_share_percent"}


def of_measurements(
    snapshot: Snapshot, survey: Survey, board: Board, now: float
) -> Iterator[Problem]:
    pools = snapshot.visible_pools
    slowed: dict[str, list[str]] = defaultdict(list)
    pairs: dict[str, list[PairSample]] = defaultdict(list)
    clientless: set[tuple[str, str]] = set()
    for id, status in board.hosts.items():
        if host := snapshot.hosts.get(id):
            yield from _of_host(host, status)
            clientless.update(status.findings.clientless.items())
            for pool_id in _slowed_by_disk(host, status, now):
                slowed[pool_id].append(host.name)
            for sample in status.findings.pairs:
                if now - sample.at <= REMEMBERED:
                    pairs[sample.pool_id].append(sample)
    for id, image in clientless:
        pool = pools.get(id)
        if pool and pool.docker_mode != "none" and pool.runner_image(snapshot.settings) == image:
            yield problem("pool.docker_client_missing", pool, image=image)
    for id, names in slowed.items():
        if (pool := pools.get(id)) and pool.backend != "process" and not pool.tmpfs.work.enabled:
            yield problem("pool.tmpfs_suggested", pool, hosts=few(sorted(names)))
    for id, samples in pairs.items():
        if pool := pools.get(id):
            yield from _of_pairs(pool, survey, samples)
    for id, (at, job_id, full) in board.full_folders.items():
        if (pool := pools.get(id)) and now - at < FULL_FOLDER_SHOWN:
            figures = {"size_mb": full.size_mb, "used_mb": full.used_mb, "ago": round(now - at)}
            place = {"folder": full.name, "place": PLACES[full.name]}
            yield problem("jobs.scratch_full", pool, None, job_id=job_id, **place, **figures)


def _of_host(host: Host, status: HostStatus) -> Iterator[Problem]:
    if status.rung:
        yield problem("host.throttled", host, reason=status.throttle_reason, rung=status.rung)
    why = next((it.scratch_unmeasured for it in status.runners if it.scratch_unmeasured), "")
    if why and not any(it.peaks and it.peaks.saw_folders for it in status.runners):
        yield problem("host.scratch_unmeasured", host, reason=why)


def _slowed_by_disk(host: Host, status: HostStatus, now: float) -> list[str]:
    """The pools that work on a disk-bound host which has the memory for a work folder."""
    since, rules = status.findings.disk_waits_since, host.runner_profile.tmpfs
    if since is None or now - since < DISK_BOUND_AFTER:
        return []
    if rules.disabled or "tmpfs" not in host.machine.features:
        return []
    asked = asked_size("work", Folder(), rules)
    free = (status.usage and status.usage.memory_available_mb) or 0
    if free - reserve_of(host).memory_mb < min(asked, rules.max_mb or asked):
        return []
    jobs = status.findings.jobs.items()
    return [id for id, ends in jobs if len(ends) >= JOBS_KEPT and now - ends[0] <= REMEMBERED]


def _of_pairs(pool: Pool, survey: Survey, samples: list[PairSample]) -> Iterator[Problem]:
    """A thinner half can grow the slot, so the advice stops short of losing the pool a runner."""
    appetite = appetite_of(pool, survey.settings)
    if not (split := appetite.sidecar_percent):
        return
    room, changes, costs = survey.room(pool), dict[str, int](), []
    for figure, field in SHARES.items():
        percent = getattr(split, figure)
        best = None if getattr(appetite.typed, figure) else better_share(samples, figure, percent)
        if best is None:
            continue
        nearer = range(best, percent, STEP if best < percent else -STEP)
        rooms = {
            it: _room(survey, appetite, split._replace(**{figure: it}))
            for it in nearer
            if abs(it - percent) >= LEAST_MOVE
        }
        if share := next((it for it in rooms if rooms[it] >= room), None):
            changes[field], split = share, split._replace(**{figure: share})
        else:
            costs.append(
                f"resources.{field} would be better at {best}, but its hosts would then hold "
                f"{rooms[best]} runners and not {room}, so give it larger slots first"
            )
    if changes or costs:
        advice = [f"set resources.{field} to {share}" for field, share in changes.items()] + costs
        yield problem(
            "pool.daemon_share_suggested", pool, advice="; ".join(advice), resources=changes
        )


def _room(survey: Survey, appetite: Appetite, split: Size) -> int:
    divided = appetite._replace(sidecar_percent=split)
    return total_room(fit_of(divided, kind) for kind in survey.kinds)
