"""A runner that has a job is never stopped by the fleet."""

from zoomies.sim.checkers.checker import Checker
from zoomies.sim.pretend import PretendRunner
from zoomies.sim.testbed import SimHost


class BusyRunners(Checker):
    name = "busy_runners"

    def stopping(self, host: SimHost, runner: PretendRunner) -> None:
        workload = runner.launch.workload
        if (at_github := host.engine.connected.get(workload.id)) and at_github.job:
            self.broken(f"{workload.name} was stopped on {host.name} in job {at_github.job.id}")
