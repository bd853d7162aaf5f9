"""A simulated host: the real agent actor on a pretend machine whose runners talk to the stand-in."""

from collections.abc import Callable
from functools import partial

from actors.model.frames import Launch
from actors.model.runner import Exit
from zoomies.sim import github
from zoomies.sim.agenda import Agenda
from zoomies.sim.pretend import PretendEngine, PretendRunner

DELETED = "The runner registration has been deleted from the server"


class SimEngine(PretendEngine):
    """Its runners come online after `start_delay`, take one job, and exit."""

    def __init__(self, hub: github.StandInGitHub, agenda: Agenda, start_delay: float) -> None:
        super().__init__()
        self.start_delay = start_delay
        self.is_broken: Callable[[Launch], bool] = lambda launch: False
        self.tells_of_jobs = True  # Whether its runners print a line when they take a job.
        self.connected: dict[str, github.Runner] = {}  # By runner id.
        self._hub, self._agenda = hub, agenda

    def started(self, runner: PretendRunner) -> None:
        self._agenda.after(self.start_delay, partial(self._connect, runner))

    def end(self, runner: PretendRunner, exit: Exit) -> None:
        super().end(runner, exit)
        if connected := self.connected.pop(runner.launch.workload.id, None):
            self._hub.disconnect(connected)

    def _connect(self, runner: PretendRunner) -> None:
        def on_job(job: github.Job) -> None:
            if self.tells_of_jobs:
                runner.say(f"Running job: {job.name}")

        def on_gone(why: github.Gone) -> None:
            if why == "deleted":
                runner.say(DELETED)
            self.end(runner, Exit(0))

        if runner.exit:
            return
        if self.is_broken(runner.launch):
            self.end(runner, Exit(1))
            return
        try:
            connected = self._hub.connect(runner.launch.jit_config, on_job, on_gone)
        except github.ConfigRefused:
            on_gone("deleted")
            return
        if not runner.exit:
            self.connected[runner.launch.workload.id] = connected
            runner.say("Listening for Jobs")
