"""Once faults end, every job that can be served is.

A job can be served if its pool has a host that holds a runner beside the warm ones of other pools.
Such a job may wait for other jobs, but not for long while the fleet runs none.
"""

from collections import Counter

from actors.model.pool import Pool
from actors.model.runner import Allocation
from actors.model.units import format_duration
from actors.runtime import now
from actors.sizing.offer import Offer, covers
from actors.sizing.shape import Size
from zoomies.sim.checkers.checker import Checker
from zoomies.sim.github.limits import HOUR
from zoomies.sim.prospects import Prospects

# Above the slowest recoveries in a row: a sweep of every repository, and a throttle's calm.
PATIENCE = 1800.0


class Service(Checker):
    name = "service"

    def look(self) -> None:
        scene = self.scene
        arrivals = scene.arrivals
        stalled = min(now() - arrivals.moved_at, scene.faults.calm_for)
        if arrivals.running or not arrivals.queued or stalled < PATIENCE:
            return
        prospects, judged = Prospects(scene.config), set[tuple[str, ...]]()
        for visit in arrivals.queued.values():
            if visit.labels in judged:
                continue
            judged.add(visit.labels)
            if prospects.may_be_stranded(visit.labels):
                continue
            waited = min(stalled, arrivals.elapsed - visit.job.arrives)
            pool = prospects.pool_for(visit.labels)
            if pool and waited >= self.patience(pool) and self._fits(prospects, pool, visit.labels):
                self.broken(
                    f"job {visit.job.id} has waited over {format_duration(self.patience(pool))} "
                    f"with no fault and no job running, though pool {pool.name} has room for it"
                )

    def patience(self, pool: Pool) -> float:
        """A pool at its maximum lets a runner of the wrong platform go only when it is idle."""
        scene = self.scene
        start = max((it.engine.start_delay for it in scene.bed.hosts.values()), default=0.0)
        own = pool.timing("scale_up_delay", scene.config.settings) + pool.idle_timeout + start
        return PATIENCE + own + HOUR * scene.faults.quota_in_doubt

    def _fits(self, prospects: Prospects, pool: Pool, labels: tuple[str, ...]) -> bool:
        config, hosts = self.scene.config, self.scene.bed.hosts
        workloads = {id: [it.launch.workload for it in h.engine.alive] for id, h in hosts.items()}
        counts = Counter(it.pool_id for there in workloads.values() for it in there)
        timeout = pool.timing("provision_timeout", config.settings)
        for fit in prospects.homes(labels):
            for host in fit.kind.hosts:
                warm: list[Allocation] = [
                    it.allocation
                    for it in workloads[host.id]
                    if counts[it.pool_id] <= config.pools[it.pool_id].most_warm
                ]
                if 0 < timeout <= hosts[host.id].engine.start_delay:
                    continue
                if warm and config.settings.scheduler.history_sizing == "on":
                    continue  # What the job needed before may be more than is left.
                shape, offer = fit.kind.shape, fit.offer
                assert isinstance(offer, Offer)
                left = Size(
                    shape.allocatable.cpus - sum(it.cpus for it in warm),
                    shape.allocatable.memory_mb - sum(it.memory_mb for it in warm),
                )
                disk_mb = fit.kind.disk_mb - sum(it.disk_mb for it in warm)
                if (
                    len(warm) < shape.slots
                    and covers(left, offer.least)
                    and disk_mb >= offer.disk_mb
                ):
                    return True
        return False
