"""Which pool a job is demand for.

Its runners must carry every label that the job asks for. Among such pools the one with the fewest
labels that the job did not ask for wins, then the name, then the id. Room and priority play no
part. A job that a scale set carries is that set's alone, since GitHub assigns it there.
"""

from functools import cached_property
from typing import NamedTuple

from actors.model.installation import Installation
from actors.model.job import Job, Unmatched
from actors.model.platform import (
    ANY_PLATFORM,
    ARCHITECTURES,
    DEFAULT_LABELS,
    SYSTEMS,
    Platform,
    as_label,
    named_by,
)
from actors.model.pool import Pool
from actors.model.snapshot import Snapshot
from actors.sizing.appetite import appetite_of
from actors.sizing.offer import out_of_reach
from actors.sizing.shape import Shape, shape_of

MOST_REMEMBERED = 10_000


class Candidate(NamedTuple):
    pool: Pool
    platform: Platform  # What the job asks of a host, where the pool's hosts might not give it.


class Matcher:
    """Good for one snapshot."""

    def __init__(self, snapshot: Snapshot, installation: Installation) -> None:
        self._snapshot, self._installation = snapshot, installation
        self._known: dict[tuple[str, ...], list[Candidate] | Unmatched] = {}
        self._reach: dict[str, set[Platform]] = {}

    def candidates(self, job: Job) -> list[Candidate] | Unmatched:
        """The best first, or why there is none."""
        installation = self._installation
        if not installation.covers(job.repository):
            return "uncovered"
        found = self.for_labels(job.labels)
        closed = job.public and installation.is_organisation and not installation.allow_public
        return "public" if closed and isinstance(found, list) else found

    def for_labels(self, labels: tuple[str, ...]) -> list[Candidate] | Unmatched:
        if not (found := self._known.get(labels)):
            if len(self._known) > MOST_REMEMBERED:
                self._known.clear()
            found = self._known[labels] = self._find({it.lower() for it in labels})
        return found

    def _find(self, asked: set[str]) -> list[Candidate] | Unmatched:
        platform = named_by(asked)
        fitting = [it for it in self._snapshot.pools.values() if it.active and _carries(it, asked)]
        ours = [it for it in fitting if it.installation == self._installation.id]
        if not ours:
            return "other_installation" if fitting else "no_pool"
        ours.sort(key=lambda it: (len(set(map(str.lower, it.labels)) - asked), it.name, it.id))
        if sets := [Candidate(it, ANY_PLATFORM) for it in ours if it.scale_set]:
            return sets
        if platform == ANY_PLATFORM:
            return [Candidate(pool, platform) for pool in ours]
        admitted = {it.id: list(map(platform.admits, self._platforms(it))) for it in ours}
        # A pool with no such host would not carry the label, and is only a last resort.
        able = [it for it in ours if any(admitted[it.id])] or ours
        return [
            Candidate(it, ANY_PLATFORM if admitted[it.id] and all(admitted[it.id]) else platform)
            for it in able
        ]

    def _platforms(self, pool: Pool) -> set[Platform]:
        if pool.id not in self._reach:
            appetite = appetite_of(pool, self._snapshot.settings)
            reached = (it.platform for it in self._shapes if not out_of_reach(appetite, it))
            self._reach[pool.id] = set(reached)
        return self._reach[pool.id]

    @cached_property
    def _shapes(self) -> list[Shape]:
        """One host for each mix of the things that decide which pools reach it."""
        selected = {key for pool in self._snapshot.pools.values() for key in pool.host_selector}
        kinds = {
            (
                it.machine.os,
                it.machine.arch,
                it.machine.backends,
                it.size_class,
                *it.labels.items(),
            ): it
            for it in self._snapshot.hosts.values()
        }
        return list({shape_of(host, selected) for host in kinds.values()})


def _carries(pool: Pool, asked: set[str]) -> bool:
    """Whether some runner of the pool could carry all these labels."""
    if pool.scale_set:
        return bool(asked) and asked <= pool.set_labels
    missing = asked - {label.lower() for label in pool.labels}
    if not asked or (missing and pool.no_default_labels) or not missing <= DEFAULT_LABELS:
        return False
    if any(len(missing.intersection(kind)) > 1 for kind in (SYSTEMS, ARCHITECTURES)):
        return False
    selector, wanted = pool.host_selector, named_by(missing)
    selected = Platform(as_label(selector.get("os", "")), as_label(selector.get("arch", "")))
    contained = ANY_PLATFORM if pool.backend == "process" else Platform("linux")
    return all(wanted.agrees(it) for it in (pool.platform, selected, contained))
