"""Why a queued job has no runner yet, and what would give it one."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from actors.installation.matching import Matcher
from actors.model.job import Job
from actors.model.pool import Pool
from actors.model.schema import one_line
from actors.model.snapshot import Snapshot
from actors.model.views import Board, Cause, InstallationStatus, PoolStatus, Refusal, StartFailures
from actors.placement.refusal import is_full, sentence
from actors.problems.problem import counted, span
from actors.problems.routes import member_elsewhere

Confidence = Literal["high", "medium", "low"]


class Finding(NamedTuple):
    code: str
    why: str
    fix: str = ""
    confidence: Confidence = "high"


UNMATCHED = {  # Each cause, and its fix.
    "no_pool": (
        "no enabled pool carries all of those labels",
        "add a pool with those labels, or correct the workflow's runs-on",
    ),
    "other_installation": (
        "the pool with those labels belongs to another installation",
        "add a pool to this installation",
    ),
    "uncovered": (
        "no installation covers the repository",
        "add an installation for the repository or its organisation",
    ),
    "public": (
        "the repository is public, so a stranger's pull request could run on the fleet",
        "set allow_public on the installation if you accept that",
    ),
}
ADVICE: dict[
    Cause, str
] = {  # For a fleet that is not merely full. The first that applies is given.
    "cordoned": "uncordon a host if its maintenance is over",
    "unhealthy": "check that the silent hosts' agents run and can reach the controller",
    "incompatible": "install the controller's release on the incompatible hosts",
    "paused": "give a paused host a capacity",
    "low_disk": "free some disk, or lower the pool's disk_gb",
    "held_memory": "free some memory on the hosts, or add a host",
    "memory_taken": "free some memory on the hosts, or lower the pool's size",
    "warm": "lower the other pools' min_runners, or add a host",
    "too_small": "lower the pool's size, or add a larger host",
    "profile": "change the pool's size or the hosts' runner profiles",
    "backend": "repair that backend on a host, or move the pool to one that the hosts offer",
    "platform": "add a host of the system and architecture that the labels ask for",
    "selector": "relax the pool's host selector, or label a host to match",
}


def advice_on(refusal: Refusal) -> str:
    if is_full(refusal):
        return "the fleet is full: wait for a job to finish, raise a capacity or add a host"
    causes = dict(refusal.counts)
    fix = next((it for cause, it in ADVICE.items() if cause in causes), "add a host")
    return f"no finishing job will clear this: {fix}"


def backoff_sentence(failures: StartFailures, now: float) -> str:
    which = "runner" if failures.count == 1 else f"{failures.count} runners"
    cause = f" ({one_line(failures.cause, 300)})" if failures.cause else ""
    retry = f"in {span(failures.retry_at - now)}" if failures.retry_at - now >= 1 else "now"
    return (
        f"the last {which} failed to start, most recently {span(now - failures.failed_at)} ago"
        f"{cause}; trying again {retry}"
    )


def label_list(labels: Iterable[str]) -> str:
    return f"[{one_line(', '.join(labels), 200)}]"


def why_waiting(job: Job, snapshot: Snapshot, board: Board, now: float) -> str:
    """One line for a listing, with the fix where the cause does not suggest it."""
    if job.status not in ("waiting", "queued"):
        return f"it is not waiting: it is {job.status.replace('_', ' ')}"
    code, why, fix, _ = what_holds(job, snapshot, board, now)
    return f"{why}; {fix}" if code in (*UNMATCHED, "no_capacity", "at_maximum") else why


def what_holds(job: Job, snapshot: Snapshot, board: Board, now: float) -> Finding:
    if job.status == "waiting":
        why = "GitHub is holding it, for a review or for another job, so it needs no runner yet"
        return Finding("held_by_github", why, "approve it at GitHub, or let the other job end")
    pool = snapshot.pools.get(job.pool_id or "")
    if job.unmatched or not pool:
        return _why_in_rescue(job, snapshot, board, now) or _why_unmatched(job, snapshot)
    if not pool.active:
        why = f"pool {pool.name} is {'being deleted' if pool.deleting else 'disabled'}"
        return Finding(
            "pool_off", why, "add a pool with its labels" if pool.deleting else "enable it"
        )
    return _why_in_queue(job, pool, snapshot, board, now)


def _why_in_rescue(job: Job, snapshot: Snapshot, board: Board, now: float) -> Finding | None:
    member = member_elsewhere(snapshot, job.installation_id, job.labels)
    for id, status in board.routes.items() if member else ():
        route, spill = snapshot.routes.get(id), status.state.spill
        if not (route and spill and status.rescuing and spill.origin == member):
            continue
        if route.installation == job.installation_id and job.queued_at + route.waited_after <= now:
            for pool in snapshot.pools_for(route, spill.target)[:1]:
                found = _why_in_queue(job, pool, snapshot, board, now)
                lead = f"route {route.name} is rescuing it from {member}, and"
                return Finding(found.code, f"{lead} {found.why}", found.fix, "medium")
    return None


def _why_unmatched(job: Job, snapshot: Snapshot) -> Finding:
    if member := member_elsewhere(snapshot, job.installation_id, job.labels):
        why = f"no pool here serves {member}, so it waits for someone else's runners"
        return Finding("served_elsewhere", why, "see that member's load in `zoomies routes list`")
    cause = job.unmatched or "no_pool"
    why, fix = UNMATCHED[cause]
    pools, own = snapshot.visible_pools.values(), job.installation_id
    if cause == "other_installation":
        why = whose_pool(own, job.labels, snapshot)
    elif cause == "no_pool":
        disabled = [it for it in pools if not it.enabled and it.installation == own]
        if pool := _carrier(own, job.labels, disabled, snapshot):
            why, fix = f"pool {pool.name} has those labels but is disabled", "enable it"
            if pool.size_class and not pool.auto.paused:
                fix = "give it a host with room; `zoomies auto-pools` says what it has"
    asks = f"it asks for {label_list(job.labels)} in {one_line(job.repository)}"
    return Finding(cause, f"{asks}, and {why}", fix)


def whose_pool(own: str, labels: tuple[str, ...], snapshot: Snapshot) -> str:
    """Names the pool of another installation than `own` that has these labels."""
    others = [it for it in snapshot.visible_pools.values() if it.active and it.installation != own]
    if not (pool := _carrier(own, labels, others, snapshot)):
        return UNMATCHED["other_installation"][0]
    target = snapshot.installations[pool.installation].target
    return f"pool {pool.name} has those labels but belongs to another installation, {target}"


def _carrier(
    own: str, labels: tuple[str, ...], pools: list[Pool], snapshot: Snapshot
) -> Pool | None:
    """The one that would get the job, were they enabled and on its installation."""
    if not pools or not (installation := snapshot.installations.get(own)):
        return None
    update = {"enabled": True, "installation": installation.id}
    supposed = Snapshot(pools={it.id: it.model_copy(update=update) for it in pools})
    found = Matcher(supposed, installation).for_labels(labels)
    return snapshot.pools[found[0].pool.id] if isinstance(found, list) else None


def _why_in_queue(job: Job, pool: Pool, snapshot: Snapshot, board: Board, now: float) -> Finding:
    status, name = board.pools.get(pool.id) or PoolStatus(), f"pool {pool.name}"
    github = _github_trouble(board.installations.get(pool.installation), now)
    if (left := job.queued_at + pool.timing("scale_up_delay", snapshot.settings) - now) > 0:
        why = f"{name} starts a runner for it in {span(left)}, once its scale_up_delay has passed"
        return Finding("scale_up_delay", why, "wait, or lower scale_up_delay")
    if job.repository.lower() in map(str.lower, status.deferred):
        limit = counted(pool.repository_scale_up_limit, "runner", "runners")
        repository = one_line(job.repository)
        why = f"{repository} has reached the repository_scale_up_limit of {name}, {limit}"
        return Finding("repository_limit", why, "wait for one of its jobs, or raise the limit")
    # Runners that wait for GitHub hold their room, so the pool may look full because of it.
    if github and status.runners.get("provisioning"):
        return github
    if status.failures:
        why = f"{name} is backing off: {backoff_sentence(status.failures, now)}"
        fix = "read a failed runner's log, and correct the pool's image or settings, or the host"
        return Finding("runners_failing", why, fix)
    if refusal := board.refusals.get(pool.id):
        return Finding("no_capacity", sentence(refusal), advice_on(refusal))
    if status.at_maximum:
        most = counted(pool.max_runners, "runner", "runners")
        why = f"{name} is at its maximum of {most}"
        return Finding("at_maximum", why, "wait for a job to finish, or raise it")
    yielded = board.yielded.get(pool.id)
    gave_way = yielded is not None and now - yielded <= snapshot.settings.scheduler.interval
    if gave_way and status.live < status.desired:
        return Finding(
            "fairness", f"{name} was deferred for fairness across priorities, and is next"
        )
    if github:
        return github
    if starting := sum(status.runners.get(it, 0) for it in ("provisioning", "registering")):
        why = f"{counted(starting, 'runner is', 'runners are')} starting in {name}"
        return Finding("starting", why, "wait; prewarming the pool's image shortens a start")
    if status.runners.get("idle"):
        why = f"{name} has an idle runner, and GitHub has not handed it the job yet"
        fix = "if that lasts, check that the runner group admits the repository and the workflow"
        return Finding("awaiting_github", why, fix, "medium")
    return Finding("about_to_start", f"{name} is about to start a runner", confidence="low")


def _github_trouble(status: InstallationStatus | None, now: float) -> Finding | None:
    if status and status.limited_until and status.limited_until > now:
        why = f"GitHub's rate limit holds new runners for {span(status.limited_until - now)} more"
        return Finding("github", why, "wait; if it recurs, give the installation an App of its own")
    if status and status.error:
        why = f"calls to GitHub are failing, so no runner can register: {one_line(status.error)}"
        return Finding("github", why, "check the installation's credentials, and GitHub's status")
    return None
