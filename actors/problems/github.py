"""The rules for an installation's standing at GitHub: permissions, limits, groups and sets."""

from collections.abc import Iterator

from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.problems.problem import Problem, problem

STALLED_AFTER = 900.0


def as_observed(snapshot: Snapshot, board: Board, now: float) -> Iterator[Problem]:
    pools = snapshot.visible_pools
    for installation in snapshot.installations.values():
        if not (status := board.installations.get(installation.id)):
            continue
        if status.missing:
            lacks = ", ".join(status.missing)
            yield problem("installation.permissions_missing", installation, permissions=lacks)
        if (left := (status.limited_until or now) - now) > 0:
            yield problem("installation.rate_limited", installation, left=round(left))
        elif (taken := now - (status.sweeping_since or now)) >= STALLED_AFTER:
            yield problem("installation.polling_stalled", installation, taken=round(taken))
        # Where calls fail altogether, that one problem says it all.
        for warning in () if status.error else status.warnings.values():
            yield problem("installation.impaired", installation, warning=warning)
        for pool_id, reason in () if status.error else status.unresolved_groups.items():
            if pool_id in pools:
                yield problem("pool.runner_group_unresolved", pools[pool_id], reason=reason)
        for pool_id, error in status.set_errors.items():
            if pool_id in pools:
                yield problem("pool.scale_set_failing", pools[pool_id], error=error)
