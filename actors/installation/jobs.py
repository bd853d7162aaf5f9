"""Turns news of jobs into ledger rows, demand for the right pool, and audit events."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from actors.installation.ledger import Ledger
from actors.installation.matching import Matcher
from actors.installation.messages import Finished
from actors.installation.outcomes import Outcomes, standing
from actors.installation.reruns import is_owed
from actors.installation.routing import Classes, is_routed, route
from actors.model.errors import Conflict
from actors.model.event import Event
from actors.model.job import Job, JobNews, Rerun
from actors.model.platform import ANY_PLATFORM
from actors.pool.messages import JobChanged
from actors.runtime import message, now, reached
from actors.sizing.scratch import full_folder
from actors.world import Member

RETRY_FALLBACK = 10.0
MOST_OPEN = 100_000


@message
class FallbackDue:
    job_id: int


class Jobs:
    matcher: Matcher
    on_lost: Callable[[Job], None]  # With a job that is to be run again.

    def __init__(
        self, actor: Member, installation_id: str, on_move: Callable[[Job | None, Job], None]
    ) -> None:
        self._actor, self._world, self._on_move = actor, actor.world, on_move
        self._id = installation_id
        self.ledger = Ledger(installation_id)
        self.outcomes = Outcomes()
        self.classes = Classes()
        self.unmatched = Counter[tuple[str, tuple[str, ...]]]()
        self.unsaved: dict[int, Job] = {}
        self.events: list[Event] = []

    def restore(self, job: Job) -> None:
        self.ledger.put(job, 0.0)
        self._tally(job, 1)
        if job.status == "completed":
            self.classes.learn(job, self._world.snapshot.settings)
        if outcome := self.outcomes.get(job.runner_name):
            outcome.job_id = job.id
        if job.rerun == "due":
            self.on_lost(job)

    def refusal(self, news: JobNews) -> Conflict | None:
        """A poll finds a job that was refused, once there is room for it."""
        ledger = self.ledger
        if len(ledger.open) < MOST_OPEN or news.id in ledger.open or news.status == "completed":
            return None
        cause = f"an installation holds at most {MOST_OPEN} unfinished jobs"
        return Conflict("limit", f"{cause}; this one waits at GitHub until some have ended")

    def hear(self, news: JobNews, asked_at: float | None) -> None:
        if self.refusal(news):
            return
        old, outcome = self.ledger.get(news.id), self.outcomes.get(news.runner_name)
        if asked_at is not None and news.status == "completed" and not (old or outcome):
            return  # A finished job of a run that goes on: none of ours, or long since recorded.
        if asked_at is not None and not (old or outcome) and self._is_anothers(news):
            return
        if not (job := self.ledger.after(news, now(), asked_at)):
            return
        if job.status in ("waiting", "queued"):
            job = self._matched(job)
        elif outcome := outcome or self.outcomes.get(job.runner_name):
            job = outcome.onto(job)
        elif job.host_id:
            job = replace(job, fault=standing(job.fault, job))
        elif job.started_at is not None:  # Someone else's runner took it.
            job = replace(job, pool_id=None, unmatched=None)
        if job.host_id and not (old and old.host_id):
            self._audit("job.start", job)
        if job.host_id and job.status == "completed":
            self._audit("job.complete", job)
            if outcome and outcome.runner.kind != "reusable":
                self.outcomes.spend(outcome.runner.name)
        self._put(old, job)

    def finished(self, message: Finished) -> None:
        runner = message.runner
        if not self.outcomes.get(runner.name):
            self.outcomes.add(runner)
        if outcome := self.outcomes.get(runner.name):
            outcome.fault, outcome.peaks = message.fault, message.peaks
            self.outcomes.spend(runner.name)
            if runner.kind == "reusable":
                outcome.job_id = runner.job_id  # Its earlier jobs are not to blame.
            if outcome.job_id is not None and (old := self.ledger.get(outcome.job_id)):
                self._put(old, outcome.onto(old))

    def rerun(self, job: Job, outcome: Rerun) -> None:
        job = replace(self.ledger.get(job.id) or job, rerun=outcome)
        self.ledger.put(job, now())
        self.unsaved[job.id] = job
        if outcome == "asked":
            self._audit("job.rerun", job)

    def rematch(self, job_ids: list[int]) -> None:
        for old in filter(None, map(self.ledger.queued.get, job_ids)):
            if (job := self._matched(old)) != old:
                self._put(old, job)

    def _is_anothers(self, news: JobNews) -> bool:
        """An organisation's polls also see the repositories that have their own installation."""
        owner = self._world.snapshot.owner_of(news.repository)
        return owner is not None and owner.id != self._id

    def _matched(self, job: Job) -> Job:
        found, snapshot = self.matcher.candidates(job), self._world.snapshot
        if not isinstance(found, list):
            return replace(
                job, pool_id=None, platform=ANY_PLATFORM, unmatched=found, size_class=None
            )
        rules, best, size_class = snapshot.settings.scheduler, found[0], None
        if rules.size_routing != "off" and is_routed(found, job):
            size_class = self.classes.of(job, snapshot.size_pins.values(), now())
        if size_class and rules.size_routing == "on":
            due = job.queued_at + rules.size_fallback_wait
            best = route(job, size_class, found, self._world.board, reached(due))
            self._actor.at(now() + RETRY_FALLBACK if reached(due) else due, FallbackDue(job.id))
        return replace(
            job, pool_id=best.pool.id, platform=best.platform, unmatched=None, size_class=size_class
        )

    def _put(self, old: Job | None, job: Job) -> None:
        world = self._world
        if job.fault and not job.rerun and is_owed(job, world.snapshot):
            self.on_lost(job := replace(job, rerun="due"))
        self.ledger.put(job, now())
        self.unsaved[job.id] = job
        self._tally(job, 1)
        if old:
            self._tally(old, -1)
            if old.pool_id:
                world.tell(old.pool_id, JobChanged(job))
        # A rescue follows from the origin's runners, and the target's plan from the rescue.
        self._on_move(old, job)
        if not job.pool_id:
            return
        if not old or old.pool_id != job.pool_id:
            world.tell(job.pool_id, JobChanged(job))
        if job.status == "completed" and (job.peaks or job.fault):
            self.classes.learn(job, world.snapshot.settings)
        if job.status == "completed" and (full := full_folder(job)):
            world.board.full_folders[job.pool_id] = now(), job.id, full
        if job.fault == "runner_lost":
            world.board.lost_jobs[job.pool_id] = now(), job.id
        elif world.board.lost_jobs.get(job.pool_id, (0, None))[1] == job.id:
            del world.board.lost_jobs[job.pool_id]

    def _tally(self, job: Job, step: int) -> None:
        """A job for GitHub's own runners has no pool here either, and that is no problem."""
        if job.status != "queued" or not job.unmatched:
            return
        asked = [label.lower() for label in job.labels]
        ours = any(it == "self-hosted" or it.startswith("zoomies") for it in asked)
        if ours or job.unmatched in ("public", "other_installation"):
            self.unmatched[key := (job.unmatched, job.labels)] += step
            if not self.unmatched[key]:
                del self.unmatched[key]

    def _audit(self, kind: str, job: Job) -> None:
        snapshot = self._world.snapshot
        pool, host = snapshot.pools.get(job.pool_id or ""), snapshot.hosts.get(job.host_id or "")
        details = {
            "job_id": job.id,
            "pool": pool.name if pool else job.pool_id,
            "host": host.name if host else job.host_id,
        }
        self.events.append(Event(now(), kind, str(job.id), details))
