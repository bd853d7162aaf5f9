"""The rules for a pool's in-memory folders."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from actors.model.host import HostTmpfs
from actors.model.pool import Pool
from actors.problems.pools import hosts_of
from actors.problems.problem import Problem, few, problem
from actors.sizing.folders import CONTAINERS, fitted, limits_of, proposals, wanted
from actors.sizing.survey import Fit


class Verdict(NamedTuple):
    """How the folders fare in one size of runner."""

    limit_mb: int
    on_disk: tuple[str, ...]
    proposed_mb: int  # 0 while they ask for no more than half of their container's memory.
    crowding: bool  # They get more than half, too.


class FolderJudge:
    """Remembers its verdicts, since many pools and hosts come to the same few sizes."""

    def __init__(self) -> None:
        self._verdicts: dict[object, dict[object, Verdict]] = defaultdict(dict)

    def problems(self, pool: Pool, homes: list[Fit]) -> Iterator[Problem]:
        if not wanted(pool.tmpfs) or not homes:
            return
        appetite = homes[0].appetite
        sizing = appetite.sidecar_percent, bool(appetite.typed.memory_mb), bool(appetite.fallback)
        known = self._verdicts[pool.tmpfs, sizing]
        off: dict[str, list[Fit]] = defaultdict(list)
        judged: list[tuple[Fit, Verdict]] = []
        for fit in homes:
            host = fit.kind.hosts[0]
            rules = host.runner_profile.tmpfs
            if rules.disabled:
                off["pool.tmpfs_host_off"].append(fit)
            elif "tmpfs" not in host.machine.features:
                off["pool.tmpfs_unsupported"].append(fit)
            else:
                sizes = rules.max_mb, rules.work_mb, rules.tmp_mb, rules.daemon_mb
                key = fit.charge.memory_mb, fit.kind.shape.enforces, sizes
                if key not in known:
                    known[key] = _judge(pool, fit, rules)
                judged.append((fit, known[key]))
        for code, fits in off.items():
            yield problem(code, pool, hosts=hosts_of(fits))
        yield from _on_disk(pool, [it for it in judged if it[1].on_disk])
        yield from _tight(pool, [it for it in judged if it[1].proposed_mb])


def _judge(pool: Pool, fit: Fit, rules: HostTmpfs) -> Verdict:
    allocation = fit.allocation
    assert allocation
    folders, limits = wanted(pool.tmpfs), limits_of(pool, allocation)
    sizes = fitted(pool.tmpfs, limits, rules)
    on_disk = tuple(name for name in folders if name not in sizes)
    # A size that the pool types is the pool's to raise, wherever its folders end up.
    judged = {name: it for name, it in folders.items() if name in sizes or pool.resources.memory_mb}
    enough = proposals(judged, limits, rules)
    crowding = any(
        0 < limit < 2 * sum(sizes.get(name, 0) for name in names)
        for limit, names in zip(limits, CONTAINERS, strict=True)
    )
    if pool.resources.memory_mb:  # Both containers get a typed size in full.
        return Verdict(limits[0], on_disk, max(enough), crowding)
    # A size that the host chose is divided, so each container's part has to grow as far.
    whole = allocation.memory_mb
    grown = (-(-whole * it // limit) for it, limit in zip(enough, limits, strict=True) if it)
    return Verdict(whole, on_disk, max(grown, default=0), crowding)


def _on_disk(pool: Pool, found: list[tuple[Fit, Verdict]]) -> Iterator[Problem]:
    if found:
        fit, verdict = found[0]
        yield problem(
            "pool.tmpfs_auto_on_disk",
            pool,
            hosts=hosts_of(it for it, _ in found),
            folders=few(verdict.on_disk),
            host=fit.kind.hosts[0].name,
            limit_mb=verdict.limit_mb,
        )


def _tight(pool: Pool, found: list[tuple[Fit, Verdict]]) -> Iterator[Problem]:
    crowded = [it for it in found if it[1].crowding]
    if found := crowded or found:
        verdict = min((it for _, it in found), key=lambda it: it.limit_mb)
        yield problem(
            "pool.tmpfs_memory_tight",
            pool,
            "warning" if crowded else "info",
            hosts=hosts_of(it for it, _ in found),
            limit_mb=verdict.limit_mb,
            proposed_mb=verdict.proposed_mb,
            effect="a job that fills them may be killed" if crowded else "are shrunk to fit",
        )
