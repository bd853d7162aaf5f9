"""The part of a spill's origin's queue that the target's pool could take over."""

from collections import defaultdict

from actors.installation.matching import Matcher
from actors.model.job import Job
from actors.model.platform import DEFAULT_LABELS, Platform
from actors.model.pool import Pool
from actors.model.route import Route
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.route.load import Line


class Backlog:
    """Good for one snapshot."""

    def __init__(self, route: Route, origin: str, target: Pool, snapshot: Snapshot) -> None:
        self.origin, self.pool_id = origin, target.id
        self._own_pools = snapshot.pools_for(route, origin)
        theirs = self._own_pools[0].labels if self._own_pools else ()
        # What a runner says of its system and architecture has to be true of the target's host.
        labels = [it for it in theirs if it.lower() not in DEFAULT_LABELS]
        labels += (it for it in target.labels if it.lower() in DEFAULT_LABELS)
        self.labels = tuple({it.lower(): it for it in (origin, *labels)}.values())
        dressed = {target.id: target.model_copy(update={"labels": self.labels})}
        supposed = Snapshot(settings=snapshot.settings, hosts=snapshot.hosts, pools=dressed)
        self._matcher = Matcher(supposed, snapshot.installations[route.installation])
        self._lines = defaultdict[Platform, Line](Line)
        self._jobs: dict[int, tuple[Platform, Job]] = {}

    def update(self, job: Job, member: str | None) -> None:
        """`member` is the one that the job is queued on, if it is."""
        if old := self._jobs.pop(job.id, None):
            self._lines[old[0]].leave(old[1])
        if member == self.origin and isinstance(found := self._matcher.candidates(job), list):
            self._jobs[job.id] = found[0].platform, job
            self._lines[found[0].platform].join(job)

    def demand(self, queued_by: float, board: Board) -> dict[Platform, int]:
        """The waited jobs, less those that the origin's own pools have a runner coming for."""
        coming = sum(board.pools[it.id].coming for it in self._own_pools if it.id in board.pools)
        demand = {}
        for platform, line in self._lines.items():
            served = min(waited := line.count_by(queued_by), coming)
            coming -= served
            if waited > served:
                demand[platform] = waited - served
        return demand
