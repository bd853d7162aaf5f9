"""An installation actor owns the credentials, the rate budget, the job ledger and polling."""

from actors.installation.budget import Budget
from actors.installation.desk import Desk, Remembered
from actors.installation.duties import Duties
from actors.installation.jobs import FallbackDue, Jobs
from actors.installation.ledger import COMPLETED_KEPT, closed, in_doubt
from actors.installation.matching import Matcher
from actors.installation.messages import Deliver, Deregister, Finished, Probe, Register, Withdraw
from actors.installation.reconciling import Reconciler
from actors.installation.registrar import Registrar
from actors.installation.reruns import Reruns
from actors.installation.sweep import Sweep, Swept
from actors.model.host import Host
from actors.model.installation import Installation, is_hosted
from actors.model.job import Job, JobNews
from actors.model.pool import Pool
from actors.model.ports.github import GitHubError, Rejected
from actors.model.ports.scale_sets import SetJob
from actors.model.ports.store import Record
from actors.model.settings import Setting
from actors.model.size_pin import SizePin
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
        self._jobs = Jobs(self, installation_id, self._moved)
        self._desk = desk = Desk(self, installation_id, lambda: self.post(NEWS))
        self._budget = Budget(1, lambda when: self.at(when, TURN), self._limited)
        self._duties = Duties(desk, self._probed, self._heard)
        self._registrar = Registrar(desk, self._duties, lambda it: self._note("registering", it))
        self._reconciler = Reconciler(desk, self._registrar.download)
        self._jobs.on_lost = Reruns(desk, self._jobs.rerun).add
        self._sweep = Sweep(self._jobs.ledger, lambda *found: self.post(_Found(*found)))
        self._sweep.is_unheard = self._jobs.outcomes.is_unheard
        self._heard_until = 0.0
        self._replies: list[Reply[None]] = []
        self._errors: dict[str, tuple[int, GitHubError]] = {}
        self._swept_at: float | None = None  # When the last sweep began. None while one runs.
        self._sweeping_since = 0.0
        self._polled_at: float | None = None

    async def load(self) -> None:
        store, jobs = self.world.store, self._jobs
        await self._desk.load()
        for runner in await store.open_runners(installation_id=self._id):
            jobs.outcomes.add(runner)
        for job in await store.completed_jobs(COMPLETED_KEPT, installation_id=self._id):
            jobs.restore(job)
            self._heard_until = job.completed_at or 0.0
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
        self._duties.start(self._heard_until)
        self.spawn(self._reconciler.run)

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
                self._reconciler.stir()
                self.spawn(self._register, message)
            case Withdraw(name):
                self._budget.withdraw(name)
            case Deregister(name=name):
                jobs.outcomes.spend(name)
                outcome = jobs.outcomes.get(name)
                kind = outcome.runner.kind if outcome else "jit"
                self.spawn(self._registrar.deregister, message, kind)
            case Finished():
                jobs.finished(message)
            case _Found(found, asked_at):
                for news in found:
                    jobs.hear(news, asked_at)
                self._sweep.saw(found[0].repository)
            case Swept(began_at, error, truncated, asked):
                if asked:
                    self._note("polling", error)
                else:  # Nothing of its own fails now, and it knows nothing of other calls.
                    self._errors.pop("polling", None)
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
            case Remembered(event):
                event.set()
            case Probe(reply):
                self._desk.github.admin.forget_token()
                self._sweep.relist()
                self._duties.checkup.soon(reply)
            case Steer(state):
                self._steering.steer(state)
            case ReadVariables():
                self.spawn(self._steering.read, message)
            case Restarted(route_id) if route_id in self._steering.routes:
                self._steering.restate(route_id, self._duties.load(jobs.ledger))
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
        self._steering.reconciled(self._polled_at if sound else None, self._duties.heard_at)
        until, duties = self._budget.limited_until, self._duties
        self.world.board.installations[self._id] = InstallationStatus(
            next(errors, ""),
            None if reached(until) else until,
            self._polled_at,
            dict(jobs.unmatched),
            duties.checkup.missing,
            self._desk.warnings,
            duties.groups.unresolved,
            {id: it.error for id, it in duties.listeners.items() if it.error and it.pool},
            self._sweeping_since if self._swept_at is None else None,
        )
        while duties.checkup.answered:
            duties.checkup.answered.pop().give(None)

    def _configure(self) -> None:
        snapshot = self.world.snapshot
        installation = snapshot.installations[self._id]
        if new_client := installation != self._installation:
            self._installation, self._errors = installation, {}
            self._sweep.github = self.world.github(installation, self._budget)
            self._desk.connect(installation, self._sweep.github)
            self._budget.paces = is_hosted(installation.api_url)
            self._sweep.relist()
            if self._swept_at is not None:
                self._poll()
        self._duties.configure(new_client)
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
        if listener := self._duties.listeners.get(pool_id):
            listener.restate()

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
        self._swept_at, self._sweeping_since = None, now()
        self.spawn(self._sweep.run, github.poll_interval, github.poll_fallback)

    def _limited(self) -> None:
        self.post(NEWS)
        self.at(self._budget.limited_until, NEWS)

    def _probed(self, error: GitHubError | None, mended: bool) -> None:
        self._note("probing", error)
        if mended:
            self._errors = {}
            self._sweep.relist()
            if self._swept_at is not None:
                self._poll()

    def _moved(self, old: Job | None, job: Job) -> None:
        if not self._duties.is_a_sets(job):
            self._steering.moved(old, job)

    def _heard(self, told: tuple[SetJob, ...], changed: list[Job]) -> None:
        for job in changed:
            self._steering.moved(None, job)
        for it in told:
            if it.runner_name and it.repository:
                self._sweep.tip(it.runner_name, it.repository, it.run_id)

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
