"""Once the work is done, nothing is left but warm runners: no container, registration or row."""

from collections import Counter
from collections.abc import Iterator

from zoomies.sim.checkers.checker import Checker

LONGEST_IDLE = 1800.0  # A pool that keeps surplus runners for longer is not waited for.


class Leaks(Checker):
    name = "leaks"

    def unsettled(self) -> str | None:
        return next(self._leaks(), None)

    def _leaks(self) -> Iterator[str]:
        bed, warm, counts = self.scene.bed, set[str](), Counter[str]()
        rows = bed.store.runner_rows
        for host in bed.hosts.values():
            for id, runner in host.engine.runners.items():
                workload = runner.launch.workload
                if id not in host.engine.connected or id not in rows or rows[id].state != "idle":
                    yield f"{workload.name} is left on {host.name}"
                warm.add(workload.name)
                counts[workload.pool_id] += 1
        for pool_id, count in counts.items():
            pool = self.scene.config.pools[pool_id]
            if count > pool.most_warm and pool.idle_timeout <= LONGEST_IDLE:
                yield f"pool {pool.name} keeps {count} idle runners, not {pool.most_warm}"
        for registration in bed.github.runners.values():
            if registration.name not in warm:
                yield f"{registration.name} is left registered at GitHub"
        for row in rows.values():
            if row.name not in warm:
                yield f"the row of {row.name} is left open, as {row.state}"
        for job in bed.store.job_rows.values():
            yield f"job {job.id} has ended, and is stored as {job.status}"
