"""The rules for hosts' agents: their releases, their identities and their health checks."""

from collections.abc import Iterator

from actors.config.updates import has_failed
from actors.model.checkup import PENDING_KERNEL
from actors.model.host import Host
from actors.model.snapshot import Snapshot
from actors.model.update import is_behind
from actors.model.views import Board, Condition
from actors.problems.problem import Problem, Severity, few, problem

STALE_AFTER = 600.0


def of_agents(snapshot: Snapshot, board: Board, now: float) -> Iterator[Problem]:
    release = snapshot.release
    for host in snapshot.hosts.values():
        status, version = board.hosts.get(host.id), host.machine.version
        if has_failed(host, release):
            yield problem("host.update_failed", host, version=version, release=release)
        if status and status.health == "incompatible":
            harm = "It speaks another protocol than the controller, so the host takes no runner"
            yield problem("host.version_behind", host, version=version, harm=harm)
        elif version != release and is_behind(version, release) and not host.embedded:
            harm = f"It runs {version} and the controller {release}, though it still takes runners"
            yield problem("host.version_behind", host, version=version, harm=harm)
        if status:
            yield from _of_condition(host, status.condition, now)


def _of_condition(host: Host, condition: Condition, now: float) -> Iterator[Problem]:
    if now < condition.twin_until:
        yield problem("host.duplicate_agent", host)
    if condition.checked_at is None:
        return
    if now - condition.checked_at > STALE_AFTER:
        yield problem("host.health_stale", host, ago=round(now - condition.checked_at))
        return
    amiss = [it for it in condition.checks if it.outcome in ("warning", "error")]
    if any(it.name == PENDING_KERNEL and it.outcome == "warning" for it in amiss):
        yield problem("host.reboot_pending", host)
    if amiss := [it for it in amiss if it.name != PENDING_KERNEL]:
        severity: Severity = "error" if any(it.outcome == "error" for it in amiss) else "warning"
        yield problem("host.os_health", host, severity, checks=few(it.name for it in amiss))
