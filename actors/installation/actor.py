"""An installation actor owns the credentials, the rate budget, the job ledger and polling."""

from actors.installation.budget import Budget
from actors.installation.jobs import FallbackDue, Jobs
from actors.installation.ledger import COMPLETED_KEPT, closed, in_doubt
from actors.installation.matching import Matcher
from actors.installation.messages import Deliver, Deregister, Finished, Register, Withdraw
from actors.installation.registrar import Registrar
from actors.installation.roll_call import RollCall
from actors.installation.sweep import Sweep, Swept
from actors.model.host import Host
from actors.model.installation import Installation
from actors.model.job import JobNews
from actors.model.pool import Pool, SizePin
from actors.model.ports.github import GitHubError, Rejected
from actors.model.ports.store import Record
from actors.model.settings import Setting
from actors.model.views import InstallationStatus
from actors.pool.messages import OpenJobs
from actors.route.messages import ReadVariables, Steer
from actors.route.steering import Steering
from actors.runtime import Reply, Unanswered, message, now, reached
from actors.world import Member, Reconfigured, Restarted, World

STALE_AFTER = 24 * 3600.0
REMATCH_AFTER = 0.25  # So that a thousand hosts joining do not each cost a look at the queue.
FAILURES_TO_REPORT = 3


@message
class _Due:
    what: str


@message
class _Found:
    news: list[JobNews]
    asked_at: float


@message
class _Stored:
    replies: list[Reply[None]]


POLL, TURN, REMATCH, NEWS = _Due("a sweep"), _Due("a call"), _Due("a rematch"), _Due("a status")


class InstallationActor(Member):
    def __init__(self, world: World, installation_id: str) -> None:
        super().__init__(world)
        self._id = installation_id
        self._installation: Installation | None = None
        self._steering = Steering(self, installation_id)
        self._jobs = Jobs(self, installation_id, self._steering.moved)
        self._budget = Budget(1, self._wake_at)
        self._registrar = Registrar(world, lambda error: self._note("registering", error))
        self._sweep = Sweep(self._jobs.ledger, lambda *found: self.post(_Found(*found)))
        self._roll_call = RollCall(self, installation_id)
        self._replies: list[Reply[None]] = []
        self._errors: dict[str, tuple[int, GitHubError]] = {}
        self._swept_at: float | None = None  # When the last sweep began. None while one runs.
        self._polled_at: float | None = None

    async def load(self) -> None:
        store, jobs = self.world.store, self._jobs
        for runner in await store.open_runners(installation_id=self._id):
            jobs.outcomes.add(runner)
        for job in await store.completed_jobs(COMPLETED_KEPT, installation_id=self._id):
            jobs.restore(job)
        for job in await store.open_jobs(self._id):
            jobs.restore(job)

    def start(self) -> None:
        self._configure()
        self._jobs.rematch(list(self._jobs.ledger.queued))
        for pool in self.world.snapshot.pools.values():
            if pool.installation == self._id and self.incarnation > 1:
                self.world.tell(pool.id, Restarted(self._id))
                self._restate(pool.id)
        self._poll()

    def receive(self, message: object) -> None:
        jobs = self._jobs
        match message:
            case Deliver(news, reply) if refusal := jobs.refusal(news):
                reply.refuse(refusal)
            case Deliver(news, reply):
                old = jobs.ledger.get(news.id)
                jobs.hear(news, None)
                self._sweep.saw(news.repository)
                self._replies.append(reply)
                if old and in_doubt(old, news):
                    self.spawn(self._sweep.recheck, old)
            case _Stored(replies):
                for reply in replies:
                    reply.give(None)
            case Register(runner):
                jobs.outcomes.add(runner)
                self.spawn(self._register, message)
            case Withdraw(name):
                self._budget.withdraw(name)
            case Deregister(name=name):
                jobs.outcomes.spend(name)
                self.spawn(self._registrar.deregister, message)
            case Finished():
                jobs.finished(message)
            case _Found(found, asked_at):
                for news in found:
                    jobs.hear(news, asked_at)
                self._sweep.saw(found[0].repository)
            case Swept(began_at, error, truncated):
                self._note("polling", error)
                self._swept_at = began_at
                self._plan_poll()
                if not error and self.world.snapshot.settings.github.poll_fallback:
                    self._polled_at = None if truncated else began_at
            case _Due() if message == POLL:
                self._poll()
            case _Due() if message == TURN:
                self._budget.release()
            case _Due() if message == REMATCH:
                jobs.rematch(list(jobs.ledger.queued))
            case FallbackDue(job_id):
                jobs.rematch([job_id])
            case Reconfigured(change):
                self._configure()
                if change.touches(Installation, Pool, Setting, SizePin):
                    self.post(REMATCH)
                elif change.touches(Host) and REMATCH not in self.deadlines:
                    self.at(now() + REMATCH_AFTER, REMATCH)
            case Steer(state):
                self._steering.steer(state)
            case ReadVariables():
                self.spawn(self._steering.read, message)
            case Restarted(route_id) if route_id in self._steering.routes:
                self._steering.restate(route_id, jobs.ledger)
            case Restarted(pool_id):
                self._restate(pool_id)

    def settle(self) -> None:
        jobs, replies = self._jobs, self._replies
        if jobs.unsaved or replies:

            def give_up() -> None:
                for reply in replies:
                    reply.refuse(Unanswered())

            records: list[Record] = [*jobs.unsaved.values(), *jobs.events]
            self.commit(records, then=_Stored(replies) if replies else None, otherwise=give_up)
            jobs.unsaved, jobs.events, self._replies = {}, [], []
        errors = (
            str(error)
            for count, error in self._errors.values()
            if count >= FAILURES_TO_REPORT or isinstance(error, Rejected)
        )
        # Jobs pile up in an outage whatever their member, and webhooks are lost in it.
        sound = self._polled_at is not None and self._polled_at > self._budget.down_at
        self._steering.reconciled(self._polled_at if sound else None)
        until = self._budget.limited_until
        self.world.board.installations[self._id] = InstallationStatus(
            next(errors, ""),
            None if reached(until) else until,
            self._polled_at,
            dict(jobs.unmatched),
        )

    def _configure(self) -> None:
        snapshot = self.world.snapshot
        installation = snapshot.installations[self._id]
        if installation != self._installation:
            self._installation, self._errors = installation, {}
            self._registrar.github = self._sweep.github = self.world.github(
                installation, self._budget
            )
            self._sweep.relist()
            if self._swept_at is not None:
                self._poll()
        self._jobs.matcher = Matcher(snapshot, installation)
        self._steering.configure(self._sweep.github)
        self._budget.concurrency = snapshot.settings.scheduler.registration_concurrency
        self._budget.release()
        self._plan_poll()

    async def _register(self, request: Register) -> None:
        if not await self._registrar.register(request):
            self._jobs.outcomes.spend(request.runner.name)

    def _restate(self, pool_id: str) -> None:
        jobs = (job for job in self._jobs.ledger.open.values() if job.pool_id == pool_id)
        self.world.tell(pool_id, OpenJobs(tuple(jobs)))

    def _plan_poll(self) -> None:
        if self._swept_at is not None:
            self.at(self._swept_at + self.world.snapshot.settings.github.poll_interval, POLL)

    def _poll(self) -> None:
        github, jobs = self.world.snapshot.settings.github, self._jobs
        for job in [
            it for it in jobs.ledger.queued.values() if it.queued_at <= now() - STALE_AFTER
        ]:
            jobs.hear(closed(job, "stale"), None)
        self.cancel(POLL)
        self._swept_at = None
        self._roll_call.consider(self._sweep.github)
        self.spawn(self._sweep.run, github.poll_interval, github.poll_fallback)

    def _wake_at(self, when: float) -> None:
        self.at(when, TURN)
        if self._budget.limited_until == when:
            self.post(NEWS)

    def _note(self, doing: str, error: GitHubError | None) -> None:
        """A failure stands until the same kind of call works. An outage ends with any that does."""
        if error:
            self._errors[doing] = self._errors.get(doing, (0, None))[0] + 1, error
        elif self._errors:
            errors = self._errors.items()
            self._errors = {k: v for k, v in errors if k != doing and isinstance(v[1], Rejected)}
        else:
            return
        self.post(NEWS)
