"""What placement has reserved on a host is what the stored rows imply, and the strays there."""

from actors.model.runner import Allocation
from actors.model.views import Committed
from zoomies.sim.checkers.checker import Checker

SETTLED_AFTER = 100.0  # Two of the slowest heartbeats, and the longest wait for a restart.


class Ledger(Checker):
    name = "ledger"

    def look(self) -> None:
        if self.scene.faults.calm_for >= SETTLED_AFTER and (difference := self.unsettled()):
            self.broken(difference)

    def unsettled(self) -> str | None:
        bed = self.scene.bed
        if not bed.fleet:
            return "the controller is not running"
        held: dict[str, dict[str, Allocation]] = {
            host.id: {it.launch.workload.id: it.launch.workload.allocation for it in alive}
            for host in bed.hosts.values()
            if (alive := host.engine.alive)
        }
        for row in bed.store.runner_rows.values():
            if row.placed:
                held.setdefault(row.host_id, {})[row.id] = row.allocation
        for host in bed.hosts.values():
            charges = held.get(host.id, {}).values()
            implied = Committed(
                len(charges),
                sum(it.cpus for it in charges),
                sum(it.memory_mb for it in charges),
                sum(it.disk_mb for it in charges),
            )
            if (booked := bed.fleet.board.committed.get(host.id)) != implied:
                return f"the ledger has {booked} for {host.name}, and the rows imply {implied}"
        return None
