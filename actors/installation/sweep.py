"""Polling: finds the jobs whose webhooks were lost.

GitHub lists jobs only by repository and run. The repositories that were last active are read at
every sweep, and the rest in turn, so that each is read within a quarter of an hour. Likewise a run
is read at once when its status is news to the ledger, and otherwise in turn: reading a thousand
runs at every sweep would spend the quota that their runners need.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping

import trio

from actors.installation.ledger import Ledger, closed
from actors.model.job import Job, JobNews
from actors.model.ports.github import GitHub, GitHubError, Rejected, Repository
from actors.runtime import message, now

HOT = 50
FULL_CYCLE = 780.0
RELIST_AFTER = 300.0
QUIET_RUNS = 50  # About so many are read in one sweep, over all repositories.
READERS = 4
MOST_TIPS = 10_000
GONE = (404, 410)
LONGEST_RUN = 35 * 86400.0


@message
class Swept:
    began_at: float
    error: GitHubError | None
    truncated: bool
    asked: bool  # Whether it had anything to ask GitHub.


class Sweep:
    github: GitHub
    is_unheard: Callable[[str], bool]  # Whether a runner of ours has no job in the ledger.

    def __init__(self, ledger: Ledger, found: Callable[[list[JobNews], float], None]) -> None:
        """`found` gets what differs from the ledger, and when GitHub was asked."""
        self._ledger, self._found = ledger, found
        self._repositories: dict[str, Repository] = {}
        self._listed_at = -math.inf
        self._active_at: dict[str, float] = {}
        self._read_at: dict[str, float] = {}
        self._tips: dict[str, tuple[str, int]] = {}  # Each runner's repository and run.
        self._readable: set[str] = set()  # Repositories whose runs GitHub has shown us.
        self._run_read_at: dict[int, float] = {}  # Of each run that has an open job.
        self._error: GitHubError | None = None
        self._truncated = False

    def saw(self, repository: str) -> None:
        self._active_at[repository] = now()

    def tip(self, runner_name: str, repository: str, run_id: int) -> None:
        """A scale set names a job's runner and run, but not the id that the ledger keeps it by."""
        if len(self._tips) < MOST_TIPS:
            self._tips[runner_name] = repository, run_id

    def relist(self) -> None:
        self._listed_at = -math.inf

    async def run(self, interval: float, discover: bool) -> Swept:
        """Without `discover`, it only asks after the jobs that are open."""
        began_at, self._error, self._truncated = now(), None, False
        if relisting := discover and now() - self._listed_at >= RELIST_AFTER:
            try:
                self._repositories = {it.name: it for it in await self.github.repositories()}
                self._listed_at = now()
            except GitHubError as error:
                self._error = error
        runs = (job.run_id for job in self._ledger.open.values())
        self._run_read_at = {it: self._run_read_at.get(it, 0.0) for it in runs}
        due = self._due(interval) if discover else {}
        for name, jobs in self._ledger.open_by_repository.items():
            due.setdefault(name, Repository(name, next(iter(jobs.values())).public))
        queue = iter(due.values())
        if len(due) <= 1:
            await self._read_all(queue, discover)
        else:
            async with trio.open_nursery() as readers:
                for _ in range(min(READERS, len(due))):
                    readers.start_soon(self._read_all, queue, discover)
        if self._tips:
            await self._follow_tips()
        return Swept(began_at, self._error, self._truncated, relisting or bool(due))

    async def recheck(self, job: Job) -> None:
        """Asks after one job. If GitHub does not answer, the next sweep will ask again."""
        try:
            await self._recheck(Repository(job.repository, job.public), job)
        except GitHubError:
            return

    async def _follow_tips(self) -> None:
        tips, self._tips, runs = self._tips, {}, dict[tuple[str, int], set[str]]()
        for runner_name in filter(self.is_unheard, tips):
            runs.setdefault(tips[runner_name], set()).add(runner_name)
        for (name, run_id), runners in runs.items():
            repository, asked_at = self._repositories.get(name, Repository(name)), now()
            try:
                jobs = await self.github.run_jobs(repository, run_id)
            except Rejected:
                continue
            except GitHubError:
                self._tips |= dict.fromkeys(runners, (name, run_id))
                continue
            if theirs := [news for news in jobs if news.runner_name in runners]:
                self._found(theirs, asked_at)

    def _due(self, interval: float) -> dict[str, Repository]:
        known = self._repositories
        if len(known) <= HOT:
            return dict(known)
        active = self._active_at
        hot = heapq.nlargest(
            HOT, known, key=lambda it: max(active.get(it, 0.0), known[it].pushed_at)
        )
        cold = known.keys() - hot
        turn = math.ceil(len(cold) * interval / FULL_CYCLE)
        longest_unread = heapq.nsmallest(
            turn, cold, key=lambda it: (self._read_at.get(it, 0.0), it)
        )
        return {name: known[name] for name in hot + longest_unread}

    async def _read_all(self, repositories: Iterator[Repository], discover: bool) -> None:
        for repository in repositories:
            try:
                await self._read(repository, discover)
                self._read_at[repository.name] = now()
            except GitHubError as error:
                self._error = error

    async def _read(self, repository: Repository, discover: bool) -> None:
        began_at, run_ids = now(), dict[int, str]()
        for status in ("queued", "in_progress") if discover else ():
            try:
                runs = await self.github.runs(repository, status)
            except Rejected as refusal:
                if refusal.status not in GONE:
                    raise
                break
            self._readable.add(repository.name)
            run_ids |= dict.fromkeys(runs.ids, status)
            self._truncated |= runs.truncated
        open_jobs = self._ledger.open_by_repository.get(repository.name)
        if not (run_ids or open_jobs):
            return
        if open_jobs and not await self._can_read(repository):
            too_old = [it for it in open_jobs.values() if it.queued_at < now() - LONGEST_RUN]
            if too_old:
                self._found([closed(it, "stale") for it in too_old], now())
            return
        resting = self._resting(run_ids, (open_jobs or {}).values())
        unseen = {id: job for id, job in (open_jobs or {}).items() if job.run_id not in resting}
        run_ids |= dict.fromkeys((job.run_id for job in unseen.values()), "")
        for run_id in (it for it in run_ids if it not in resting):
            asked_at = self._run_read_at[run_id] = now()
            try:
                jobs = await self.github.run_jobs(repository, run_id)
            except GitHubError as error:
                if not (isinstance(error, Rejected) and error.status in GONE):
                    raise
                continue
            for news in jobs:
                unseen.pop(news.id, None)
            if different := [news for news in jobs if self._differs(news)]:
                self._found(different, asked_at)
        for job in unseen.values():  # Its run is gone, or has begun another attempt.
            if job.id in self._ledger.open and not self._ledger.heard_since(job.id, began_at):
                await self._recheck(repository, job)

    def _resting(self, listed: Mapping[int, str], jobs: Iterable[Job]) -> set[int]:
        """The runs that are listed as the ledger expects, but for those whose turn it is."""
        read_at = self._run_read_at
        if len(read_at) <= QUIET_RUNS:
            return set()
        expected: dict[int, str] = {}
        for job in jobs:
            if expected.get(job.run_id) != "in_progress" and job.status != "waiting":
                expected[job.run_id] = job.status
        quiet = [it for it, status in expected.items() if listed.get(it) == status]
        quiet.sort(key=lambda it: read_at.get(it, 0.0))
        return set(quiet[math.ceil(len(quiet) * QUIET_RUNS / len(read_at)) :])

    def _differs(self, news: JobNews) -> bool:
        job = self._ledger.get(news.id)
        return not job or job.status != news.status or job.runner_name != news.runner_name

    async def _recheck(self, repository: Repository, job: Job) -> None:
        asked_at = now()
        news = await self.github.job(repository, job.id)
        if news or repository.name in self._readable:
            self._found([news or closed(job, "stale")], asked_at)

    async def _can_read(self, repository: Repository) -> bool:
        """GitHub says 404 of what a credential may not see, as it does of a job that is gone."""
        if repository.name not in self._readable:
            try:
                await self.github.runs(repository, "queued")
            except Rejected as refusal:
                if refusal.status not in GONE:
                    raise
                return False
            self._readable.add(repository.name)
        return True
