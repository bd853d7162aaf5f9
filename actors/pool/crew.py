"""The life of each runner, from its grant until nothing is left of it.

Two rules keep jobs safe. A runner is deregistered first and stopped second, so GitHub cannot hand
it a job as it dies. And one that is known to have a job is stopped only on an operator's word.
Each event changes a runner's row, and `_converge` then does whatever the row calls for.
"""

from collections.abc import Callable

from actors.host.messages import Expect, Start, Wish
from actors.installation.messages import Deregister, Finished, Register, Withdraw
from actors.model.event import Event
from actors.model.frames import Observed
from actors.model.job import Fault, Job
from actors.model.pool import Timing
from actors.model.ports.github import Removal
from actors.model.runner import LIVE, STARTING, Exit, Peaks, Runner
from actors.model.units import format_duration
from actors.pool import reuse
from actors.pool.ending import ending_of
from actors.pool.messages import NotRegistered, Registered
from actors.pool.recipe import Recipe
from actors.pool.roster import FREE, Roster, Track
from actors.runtime import message, now, reached
from actors.world import Member

FAILED_KEPT = 600.0
WEBHOOK_GRACE = 10.0  # A job's `completed` saves the call that would delete its registration.
BUSY_RETRY = 60.0
DOUBT_AFTER = 300.0
SHORT_LIFE = 60.0


@message
class RunnerDue:
    runner_id: str


class Crew:
    recipe: Recipe
    timings: dict[Timing, float]

    def __init__(
        self,
        actor: Member,
        roster: Roster,
        on_start_failure: Callable[[Runner, str, bool], None],
        on_online: Callable[[bool], None],
    ) -> None:
        self._actor, self._world, self._roster = actor, actor.world, roster
        self._on_start_failure, self._on_online = on_start_failure, on_online
        self.events: list[Event] = []

    def adopt(self, runner: Runner) -> None:
        """Takes over a stored row. Its config may have reached its host, which will say."""
        track = self._roster.add(runner)
        track.launched, track.took_job = True, runner.state == "busy" or runner.job_id is not None
        track.seen_busy = track.took_job
        if runner.state == "provisioning":
            self._roster.move(track, "registering")
        if runner.placed and runner.host_id not in self._world.snapshot.hosts:
            self.lose(track, "its host was deleted")
        else:
            self.restate(track)

    def restate(self, track: Track) -> None:
        track.wish = ""
        self._converge(track)

    def create(self, runner: Runner) -> None:
        """It waits for `stored`: GitHub hears of a runner only once its row is safe."""
        track = self._roster.add(runner)
        track.asking = True
        self._roster.unsaved[runner.id] = runner
        self.audit("runner.create", runner)
        self._converge(track)

    def stored(self, track: Track) -> None:
        runner = track.runner
        if runner.state == "provisioning":
            labels = self.recipe.labels(runner.platform, runner.rescues)
            self._world.tell(runner.installation_id, Register(runner, labels, self.recipe.program))
        else:
            self.not_registered(track, NotRegistered(runner.id, "it was no longer wanted"))

    def registered(self, track: Track, answer: Registered) -> None:
        track.asking = False
        known = {"github_id": answer.registration.id, "registered": True}
        if track.runner.state == "provisioning":
            program = answer.download.filename if answer.download else ""
            self._roster.move(
                track, "registering", **known, group_id=answer.group_id, program=program
            )
            launch = self.recipe.launch(track.runner, answer.registration, answer.download)
            track.launched = True
            self._world.tell(track.runner.host_id, Start(launch))
        else:
            self._roster.amend(track, **known)
        self._converge(track)

    def not_registered(self, track: Track, answer: NotRegistered) -> None:
        if track.launched:
            return
        track.asking = False
        self._roster.amend(track, placed=False, registered=answer.maybe_made)
        if answer.lasting and track.runner.state == "provisioning":
            self._fail(track, answer.cause, starting=True)
        elif track.runner.state != "failed":
            self._roster.move(track, "removed", reason=answer.cause)
        self._converge(track)

    def deregistered(self, track: Track, removal: Removal) -> None:
        track.asking = False
        if removal != "busy":
            self._roster.amend(track, registered=False)
            if removal == "removed" and track.quit_early:
                self._on_start_failure(track.runner, track.runner.reason, True)
        else:
            track.ask_at = now() + BUSY_RETRY
            if track.runner.placed and not (track.took_job or track.reusable):
                self._take_job(track)
                track.only_refused = True
        self._converge(track)

    def sighted(self, track: Track, observed: Observed) -> None:
        if not track.runner.placed:
            return
        track.seen_busy = observed.took_job
        if observed.took_job:
            self._take_job(track)
        elif observed.came_online and track.runner.state == "registering":
            self._roster.move(track, "idle")
            self._on_online(False)
        elif track.reusable:
            reuse.rest(self._roster, track)
        if observed.phase == "ended":
            self.end(track, observed.exit or Exit(), observed.came_online, observed.peaks)
        else:
            self._converge(track)

    def paired(self, track: Track, job: Job) -> None:
        """GitHub says that this runner took the job."""
        if not track.reusable:
            # `stale` says only that GitHub no longer shows the job, which may well be running.
            self.served(track, job.status == "completed" and job.conclusion != "stale", job.id)
            return
        if job.status == "in_progress":
            self._take_job(track)
        reuse.note_job(self._roster, track, job)
        self.rest(track)

    def rest(self, track: Track) -> None:
        reuse.rest(self._roster, track)
        self._converge(track)

    def served(self, track: Track, done: bool, job_id: int | None) -> None:
        """An ephemeral runner has taken its one job."""
        self._take_job(track)
        if done and not track.job_done:
            track.job_done = True  # GitHub itself drops a runner after its one job.
            self._roster.move(
                track, "draining", job_id=job_id, registered=False, reason="its job is done"
            )
        elif track.runner.job_id != job_id:
            self._roster.amend(track, job_id=job_id)
        self._converge(track)

    def end(
        self, track: Track, exit: Exit | None, online: bool, peaks: Peaks | None = None
    ) -> None:
        """Its container or process is gone. With no `exit`, nobody saw it go."""
        runner = track.runner
        if not runner.placed:
            return
        ending = ending_of(track, exit, online or runner.state != "registering")
        self._roster.amend(track, placed=False)
        if ending.failed:
            self._fail(track, ending.reason, ending.starting, exit.log if exit else "")
        elif runner.state != "failed":
            self._roster.move(track, "removed", reason=ending.reason)
            brief = now() - runner.changed_at < SHORT_LIFE or runner.state == "registering"
            track.quit_early = bool(exit) and runner.state in FREE and brief
        elif exit and exit.log:
            self._roster.amend(track, log=exit.log)
        if track.took_job:
            track.ask_at = now() + WEBHOOK_GRACE
        self._finish(track, ending.fault, peaks)

    def lose(self, track: Track, reason: str) -> None:
        """Its host is gone. If it is running after all, it goes on as a stray."""
        if track.runner.placed:
            self._roster.amend(track, placed=False)
            if track.job_done:
                self._roster.move(track, "removed")
            else:
                self._fail(track, reason)
            # GitHub may have failed its job for the same silence. One that passed is not blamed.
            self._finish(track, "runner_lost" if track.took_job else None)

    def drain(self, track: Track, reason: str, interrupt_at: float | None = None) -> None:
        self._roster.move(track, "draining", reason=reason)
        if interrupt_at is not None:
            self._roster.amend(track, interrupt_at=interrupt_at)
        self._converge(track)

    def kill(self, track: Track, reason: str) -> None:
        self._roster.move(track, "removed", reason=reason, forced=True)
        self._converge(track)

    def clear(self, track: Track) -> None:
        """Takes a failed runner off the list before its ten minutes are up."""
        self._roster.move(track, "removed")
        self._converge(track)

    def withdraw(self, track: Track) -> None:
        """Saves the call for a runner that is no longer needed, unless it has been made."""
        if not track.withdrawn:
            track.withdrawn = True
            self._world.tell(track.runner.installation_id, Withdraw(track.runner.name))

    def ask_again(self, track: Track) -> None:
        """The installation has forgotten what it was asked."""
        if track.asking and not track.launched and track.runner.github_id is None:
            self.not_registered(track, NotRegistered(track.runner.id, "its config was lost", True))
        else:
            track.asking = False
            self._converge(track)

    def due(self, track: Track) -> None:
        runner = track.runner
        deadline, timing = self._deadline(track)
        if deadline is not None and reached(deadline):
            limit = format_duration(self.timings[timing]) if timing else ""
            if timing == "provision_timeout":
                self._fail(track, f"it did not come online within {limit}", starting=track.launched)
            elif timing == "max_runner_lifetime":
                self._roster.move(track, "draining", reason=f"it reached its lifetime of {limit}")
            elif timing == "drain_timeout":
                self._fail(track, f"it was still draining after {limit}")
                self._roster.amend(track, forced=track.job_done)
            elif runner.state == "failed":
                self._roster.move(track, "removed")
            elif track.only_refused:
                track.took_job = track.only_refused = False
                self._roster.move(track, "idle", reason="")
            else:
                self._roster.move(track, "removed", reason="its drain ran out of time", forced=True)
        self._converge(track)

    def audit(self, kind: str, runner: Runner, by: str = "controller", **details: object) -> None:
        snapshot = self._world.snapshot
        host = snapshot.hosts.get(runner.host_id)
        details |= {
            "runner": runner.name,
            "pool": snapshot.pools[runner.pool_id].name,
            "host": host.name if host else runner.host_id,
        }
        self.events.append(Event(now(), kind, runner.name, details, by))

    def _take_job(self, track: Track) -> None:
        track.only_refused = track.quit_early = False
        if not track.took_job:
            track.took_job = True
            if track.runner.state in FREE:
                self._on_online(True)
            if track.runner.state in FREE or not track.reusable:
                self._roster.move(track, "busy", reason="")

    def _fail(self, track: Track, reason: str, starting: bool = False, log: str = "") -> None:
        if (state := track.runner.state) in LIVE:
            self._roster.move(track, "failed", reason=reason, log=log)
            self.audit("runner.failed", track.runner, reason=reason)
            if starting:
                self._on_start_failure(track.runner, reason, state == "idle")

    def _finish(self, track: Track, fault: Fault | None, peaks: Peaks | None = None) -> None:
        runner, peaks = track.runner, None if track.reusable else peaks  # Those are of many jobs.
        if fault or peaks:
            self._world.tell(runner.installation_id, Finished(runner, fault, peaks))
        self._converge(track)

    def _converge(self, track: Track) -> None:
        runner = track.runner
        going = runner.state in ("draining", "failed", "removed")
        if going and runner.placed and not track.launched:
            self._roster.amend(track, placed=False)
            if runner.state == "draining":
                self._roster.move(track, "removed")
            self.withdraw(track)
            runner = track.runner
        working = track.took_job and runner.placed
        ask = going and runner.registered and not track.asking and not working
        if ask and reached(track.ask_at):
            track.asking, ask = True, False
            request = Deregister(runner.id, runner.name, runner.github_id, runner.pool_id)
            self._world.tell(runner.installation_id, request)
        if runner.placed and track.launched:
            stop = going and not runner.registered and not working
            wish: Wish = "kill" if runner.forced else "stop" if stop else "keep"
            if wish != track.wish:
                track.wish = wish
                self._world.tell(runner.host_id, Expect(runner.id, runner.pool_id, wish))
        self._roster.review(track)
        times = [
            it for it in (self._deadline(track)[0], track.ask_at if ask else None) if it is not None
        ]
        if times:
            self._actor.at(min(times), RunnerDue(runner.id))
        else:
            self._actor.cancel(RunnerDue(runner.id))

    def _deadline(self, track: Track) -> tuple[float | None, Timing | None]:
        """When the runner's state runs out, and the setting that says so."""
        runner = track.runner
        timing: Timing
        if runner.state in STARTING:
            timing, since = "provision_timeout", runner.created_at
        elif runner.state == "idle":
            timing, since = "max_runner_lifetime", runner.created_at
        elif runner.state == "draining" and (track.job_done or not track.took_job):
            timing, since = "drain_timeout", runner.changed_at
        elif runner.state == "failed":
            return runner.changed_at + FAILED_KEPT, None
        elif runner.state == "busy" and track.only_refused:
            return runner.changed_at + DOUBT_AFTER, None
        else:
            return (runner.interrupt_at if runner.state != "removed" else None), None
        return (since + self.timings[timing] if self.timings[timing] else None), timing
