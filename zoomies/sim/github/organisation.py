"""An organisation's jobs and runners, and which runner gets which job.

It has no task of its own: everything happens inside a call, and callbacks may call back in.
"""

import heapq
import json
import secrets
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterable
from itertools import count

from actors.model.job import JobStatus
from actors.runtime import now
from zoomies.sim.github.lines import Labels, Lines, folded
from zoomies.sim.github.program import VERSION
from zoomies.sim.github.records import Gone, Group, Job, Repo, Run, Runner, Scope

_PUBLIC = frozenset({"\0public"})  # As a label, on a public job and on runners that admit one.


class ConfigRefused(Exception):
    """The JIT config is unknown, was used before, or its runner was deleted."""


class Organisation:
    def __init__(self, name: str = "acme") -> None:
        self.name = name
        self.scope = Scope()
        self.repositories: dict[str, Repo] = {}  # By OWNER/REPO, in lower case.
        self.runs: dict[int, Run] = {}
        self.jobs: dict[int, Job] = {}
        self.watchers: list[Callable[[Job], object]] = []  # Told of each change of a job's status.
        self.groups = {1: Group(1, "Default")}
        self.runner_version = VERSION
        # Where a scale set has a job wait. None leaves it to any runner that has its labels.
        self.divert: Callable[[Job], tuple[Scope, ...] | None] = lambda job: None
        self.stays_busy = 0.0  # For how long a runner that died in a job cannot be deleted.
        self.keep_finished: float | None = None  # Seconds until a finished run is forgotten.
        self._runners: dict[int, Runner] = {}
        self._unused: dict[str, Runner] = {}  # By JIT config.
        self._queued = Lines[Job]()
        self._idle = Lines[Runner]()
        self._dead: list[tuple[float, int]] = []  # A heap of when each id stops being busy.
        self._finished: deque[tuple[float, Run]] = deque()
        self._ids = count(1)
        self._runner_ids = count(1)
        self._rerun_ids = count(2**52)  # Clear of the ids that a trace brings later.
        self._versions = count(1)

    def repository(
        self, name: str, *, public: bool | None = None, archived: bool | None = None
    ) -> Repo:
        """Finds or makes REPO or OWNER/REPO, and changes what is given. A new one is private."""
        name = name if "/" in name else f"{self.name}/{name}"
        if (repo := self.repositories.get(name.lower())) is None:
            repo = self.repositories[name.lower()] = Repo(len(self.repositories) + 1, name, now())
        if public is not None:
            repo.public, repo.version = public, next(self._versions)
        if archived is not None:
            repo.archived, repo.version = archived, next(self._versions)
        return repo

    def group(self, name: str, *, public: bool = False, visibility: str = "all") -> Group:
        id = max(self.groups) + 1
        self.groups[id] = Group(id, name, public, visibility)
        return self.groups[id]

    def admits(self, group_id: int, repo: Repo) -> bool:
        return not repo.public or (group_id in self.groups and self.groups[group_id].public)

    def queue(
        self,
        labels: Iterable[str],
        *,
        id: int | None = None,
        run_id: int | None = None,
        repository: str = "app",
        workflow: str = "CI",
        name: str = "build",
        script: str = "",
        waiting: bool = False,
        again_of: Job | None = None,
    ) -> Job:
        """Adds a job, to a new run unless `run_id` names one. A `waiting` job needs `approve`."""
        if id in self.jobs:
            raise ValueError(f"there is already a job {id}")
        id = id or next(n for n in self._ids if n not in self.jobs)
        run_id = run_id or next(n for n in self._ids if n not in self.runs)
        if (run := self.runs.get(run_id)) is None:
            repo = self.repository(repository)
            repo.pushed_at, repo.version = now(), next(self._versions)
            run = self.runs[run_id] = Run(run_id, repo, workflow, now())
        job = self.jobs[id] = Job(id, run, name, tuple(labels), script, "waiting", now())
        job.attempt, job.again_of = run.attempt, again_of
        run.jobs.append(job)
        run.tally["waiting"] += 1
        if waiting:
            self._move(job, "waiting")
        else:
            self.approve(job)
        return job

    def approve(self, job: Job) -> None:
        if job.status != "waiting":
            return
        if self._move(job, "queued"):
            self.line_up(job)

    def line_up(self, job: Job) -> None:
        self._queued.leave(job)
        repo, scopes, labels = job.run.repo, self.divert(job), Labels()
        if scopes is None:
            scopes, labels = (self.scope, repo.scope), folded(job.labels)
            labels |= _PUBLIC if repo.public else Labels()
        if runner := self._idle.oldest(scopes, labels.issubset):
            self._assign(job, runner)
        else:
            self._queued.join(job, scopes, labels)

    def line_up_again(self) -> None:
        """After a change to a group or a scale set."""
        for job in self._queued.members:
            if job.status == "queued":
                self.line_up(job)
        for runner in self._idle.members:
            if runner.online and not runner.job:
                self._listen(runner)

    def rerun(self, jobs: list[Job]) -> None:
        run = jobs[0].run
        run.attempt += 1
        for job in jobs:
            id = next(n for n in self._rerun_ids if n not in self.jobs)
            self.queue(
                job.labels, id=id, run_id=run.id, name=job.name, script=job.script, again_of=job
            )

    def cancel(self, job: Job) -> None:
        self.finish(job, "cancelled")

    def finish(self, job: Job, conclusion: str = "success") -> None:
        """Ends a job, unless it has ended, and deregisters its runner if that is ephemeral."""
        if job.status == "completed":
            return
        self._queued.leave(job)
        job.conclusion, job.completed_at = conclusion, now()
        runner = job.runner
        if runner and runner.online and not runner.ephemeral:
            runner.job, runner.busy = None, False
            self._move(job, "completed")
            if runner.on_rest:
                runner.on_rest(job)
            if runner.online:
                self._listen(runner)
            return
        on_gone = self._deregister(runner) if runner and runner.online else None
        self._move(job, "completed")
        if on_gone:
            on_gone("done")

    @property
    def runners(self) -> dict[int, Runner]:
        """Every registration, by id."""
        self.settle()
        return self._runners

    def register(
        self, name: str, labels: Iterable[str], scope: Scope | None = None, group_id: int = 1
    ) -> Runner:
        scope = scope or self.scope
        if name in scope.runners:
            raise ValueError(f"there is already a runner {name}")
        id = next(self._runner_ids)
        runner = Runner(id, name, tuple(labels), scope, _jit_config(id, name), group_id)
        self._runners[id] = scope.runners[name] = self._unused[runner.jit_config] = runner
        scope.runners_version += 1
        return runner

    def delete(self, runner: Runner) -> bool:
        """False when it is refused, because the runner is busy."""
        self.settle()
        if runner.id in self._runners:
            if runner.busy:
                return False
            if on_gone := self._deregister(runner):
                on_gone("deleted")
        return True

    def connect(
        self,
        jit_config: str,
        on_job: Callable[[Job], object] | None = None,
        on_gone: Callable[[Gone], object] | None = None,
        on_rest: Callable[[Job], object] | None = None,
    ) -> Runner:
        """Brings a runner online. If a job is queued for it, `on_job` runs before this returns."""
        if (runner := self._unused.pop(jit_config, None)) is None:
            raise ConfigRefused("The runner registration has been deleted from the server")
        runner.online, runner.on_job, runner.on_gone = True, on_job, on_gone
        runner.on_rest = on_rest
        self._listen(runner)
        return runner

    def disconnect(self, runner: Runner) -> None:
        """The runner's process died. An idle one stays registered; a busy one's job fails."""
        if not runner.online:
            return
        self._take_offline(runner)
        if runner.job:
            heapq.heappush(self._dead, (now() + self.stays_busy, runner.id))
            self.settle()
            self.finish(runner.job, "failure")

    def settle(self) -> None:
        """Lets go of the dead runners whose time has come."""
        while self._dead and self._dead[0][0] <= now():
            runner = self._runners[heapq.heappop(self._dead)[1]]
            runner.busy = False
            if runner.ephemeral:
                self._deregister(runner)

    def _listen(self, runner: Runner) -> None:
        self._idle.leave(runner)
        runner.scope.runners_version += 1
        scopes, labels = (runner.line or runner.scope,), folded(runner.labels)
        group = self.groups.get(runner.group_id)
        if runner.scope is not self.scope or (group and group.public):
            labels |= _PUBLIC
        if job := self._queued.oldest(scopes, labels.issuperset):
            self._assign(job, runner)
        else:
            self._idle.join(runner, scopes, labels)

    def _assign(self, job: Job, runner: Runner) -> None:
        self._queued.leave(job)
        self._idle.leave(runner)
        job.runner, job.started_at = runner, now()
        runner.job, runner.busy = job, True
        runner.scope.runners_version += 1
        if self._move(job, "in_progress") and runner.on_job:
            runner.on_job(job)

    def _take_offline(self, runner: Runner) -> None:
        self._idle.leave(runner)
        runner.online, runner.on_job, runner.on_gone = False, None, None
        runner.scope.runners_version += 1

    def _deregister(self, runner: Runner) -> Callable[[Gone], object] | None:
        on_gone = runner.on_gone
        self._take_offline(runner)
        runner.busy = False
        del self._runners[runner.id], runner.scope.runners[runner.name]
        self._unused.pop(runner.jit_config, None)
        return on_gone

    def _move(self, job: Job, status: JobStatus) -> bool:
        """Says whether the job still has that status once the watchers have heard of it."""
        run, repo = job.run, job.run.repo
        run.tally[job.status] -= 1
        run.tally[status] += 1
        job.status, job.body = status, None
        job.version = run.version = next(self._versions)
        run.changed_at = now()
        if run.id not in repo.runs[implied := run.implied_status()]:
            self._unlist(run)
            run.status = implied
            repo.runs[implied][run.id] = run
            repo.runs_versions[implied] += 1
            if implied == "completed" and self.keep_finished is not None:
                self._finished.append((now(), run))
                self._forget(now() - self.keep_finished)
        for watcher in self.watchers:
            watcher(job)
        return job.status == status

    def _unlist(self, run: Run) -> None:
        if run.repo.runs[run.status].pop(run.id, None):
            run.repo.runs_versions[run.status] += 1

    def _forget(self, before: float) -> None:
        while self._finished and self._finished[0][0] <= before:
            _, run = self._finished.popleft()
            # It may have gained a job since, and then it is in the line again further back.
            if (
                run.status == "completed"
                and run.changed_at <= before
                and self.runs.get(run.id) is run
            ):
                self._unlist(run)
                del self.runs[run.id]
                for job in run.jobs:
                    del self.jobs[job.id]


def _jit_config(id: int, name: str) -> str:
    """Base64 of a JSON object of files, each in base64, as GitHub's is."""
    files = {
        ".runner": {"AgentId": id, "AgentName": name, "Ephemeral": True},
        ".credentials": {"Scheme": "OAuth", "Data": {"ClientId": secrets.token_hex(16)}},
    }
    return _packed({file: _packed(content) for file, content in files.items()})


def _packed(value: object) -> str:
    return b64encode(json.dumps(value).encode()).decode()
