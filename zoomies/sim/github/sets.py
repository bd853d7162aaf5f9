"""The stand-in's runner scale sets: which jobs each gets, its one session, and its messages."""

import secrets
import uuid
from collections import deque
from dataclasses import dataclass, field
from itertools import count

import trio

from actors.runtime import now
from zoomies.sim.github import bodies
from zoomies.sim.github.lines import Labels, folded
from zoomies.sim.github.organisation import Organisation
from zoomies.sim.github.records import Job, Json, Scope
from zoomies.sim.github.refusal import Refusal

BATCH = 50
SESSION_LAPSES = 120.0  # Without a poll. GitHub does not say how long it takes.
QUEUE_TOKEN_LIFE = 3600.0
_RESULTS = {"success": "succeeded", "cancelled": "canceled"}


@dataclass(slots=True, eq=False)
class Session:
    id: str
    owner: str
    polled_at: float
    token: str = field(default="", repr=False)
    token_until: float = 0.0

    def renew(self) -> None:
        self.token, self.token_until = secrets.token_hex(16), now() + QUEUE_TOKEN_LIFE


@dataclass(slots=True, eq=False)
class ScaleSet:
    id: int
    scope: Scope
    name: str
    group_id: int
    labels: Labels
    line: Scope = field(default_factory=Scope)  # Where its runners and its jobs meet.
    offered: dict[int, Job] = field(default_factory=dict)
    assigned: dict[int, Job] = field(default_factory=dict)
    running: set[int] = field(default_factory=set)
    session: Session | None = None
    capacity: int | None = None
    items: deque[Json] = field(default_factory=deque)
    unacknowledged: tuple[int, list[Json]] | None = None
    news: trio.Event = field(default_factory=trio.Event)

    def tell(self, kind: str, job: Job) -> None:
        if not self.session:
            return  # The next session begins with the statistics.
        owner, _, repository = job.run.repo.name.partition("/")
        item = {
            "messageType": kind,
            "runnerRequestId": job.id,
            "jobId": str(uuid.UUID(int=job.id)),
            "ownerName": owner,
            "repositoryName": repository,
            "jobDisplayName": job.name,
            "workflowRunId": job.run.id,
            "requestLabels": list(job.labels),
            "queueTime": bodies.stamp(job.created_at),
        }
        if job.runner:
            item |= {"runnerId": job.runner.id, "runnerName": job.runner.name}
        if job.conclusion:
            item["result"] = _RESULTS.get(job.conclusion, "failed")
        self.items.append(item)
        self.news.set()


class ScaleSets:
    def __init__(self, org: Organisation) -> None:
        self.by_id: dict[int, ScaleSet] = {}
        self.offers = False  # As on Enterprise Server, a job has to be acquired.
        self.one_label = False  # As on older Enterprise Servers, a set keeps only its name.
        self._org = org
        self._ids, self._message_ids = count(1), count(1)
        self._owners: dict[int, ScaleSet] = {}  # By job.
        org.divert = self._divert
        org.watchers.append(self._moved)

    def named(self, name: str) -> ScaleSet | None:
        return next((it for it in self.by_id.values() if it.name == name), None)

    def put(
        self, old: ScaleSet | None, scope: Scope, name: str, group_id: int, labels: list[str]
    ) -> ScaleSet:
        for it in self.by_id.values():
            if it is not old and (it.scope, it.group_id, it.name) == (scope, group_id, name):
                raise Refusal(400, f"{name} already exists.", kind="RunnerScaleSetExistsException")
        kept = folded([name] if self.one_label else labels)
        made = old or ScaleSet(next(self._ids), scope, name, group_id, kept)
        made.name, made.group_id, made.labels = name, group_id, kept
        self.by_id[made.id] = made
        self._org.line_up_again()
        return made

    def delete(self, it: ScaleSet) -> None:
        if it.running:
            raise Refusal(400, "A job is still running.", kind="JobStillRunningException")
        del self.by_id[it.id]
        self.close(it)
        for job_id in (*it.offered, *it.assigned):
            del self._owners[job_id]
        for runner in [r for r in it.scope.runners.values() if r.line is it.line]:
            self._org.delete(runner)
        self._org.line_up_again()

    def open(self, it: ScaleSet, owner: str) -> Session:
        if it.session and now() < it.session.polled_at + SESSION_LAPSES:
            kind = "RunnerScaleSetSessionConflictException"
            raise Refusal(409, f"{it.name} has a session for {it.session.owner}.", kind=kind)
        self.close(it)
        it.session = Session(str(uuid.uuid4()), owner, now())
        it.session.renew()
        for job in it.offered.values():
            it.tell("JobAvailable", job)
        return it.session

    def close(self, it: ScaleSet) -> None:
        it.session = it.unacknowledged = None
        it.items.clear()
        it.news.set()

    def message(self, it: ScaleSet) -> tuple[int, list[Json]] | None:
        if it.items and not it.unacknowledged:
            batch = [it.items.popleft() for _ in range(min(BATCH, len(it.items)))]
            it.unacknowledged = next(self._message_ids), batch
        return it.unacknowledged

    def acquire(self, it: ScaleSet, request_id: int) -> bool:
        if job := it.offered.pop(request_id, None):
            self._assign(it, job)
            self._org.line_up(job)
        return bool(job)

    def _divert(self, job: Job) -> tuple[Scope, ...] | None:
        if not self.by_id:
            return None
        if not (owner := self._owners.get(job.id)):
            org, asked, repo = self._org, folded(job.labels), job.run.repo
            able = [
                it
                for it in self.by_id.values()
                if asked <= it.labels
                and (
                    it.scope is repo.scope
                    or (it.scope is org.scope and org.admits(it.group_id, repo))
                )
            ]
            if not able:
                return None
            owner = self._owners[job.id] = min(able, key=lambda it: len(it.labels))
            if self.offers:
                owner.offered[job.id] = job
                owner.tell("JobAvailable", job)
            else:
                self._assign(owner, job)
        return (owner.line,) if job.id in owner.assigned else ()

    def _assign(self, it: ScaleSet, job: Job) -> None:
        it.assigned[job.id] = job
        it.tell("JobAssigned", job)

    def _moved(self, job: Job) -> None:
        if not (owner := self._owners.get(job.id)):
            return
        if job.status == "in_progress":
            owner.running.add(job.id)
            owner.tell("JobStarted", job)
        elif job.status == "completed":
            del self._owners[job.id]
            owner.running.discard(job.id)
            owner.offered.pop(job.id, None)
            owner.assigned.pop(job.id, None)
            owner.tell("JobCompleted", job)
