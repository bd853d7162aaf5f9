"""The job ledger's rules. Webhooks repeat and come in any order, so a job only moves forward.

The one exception is between `queued` and `waiting`, which only a fresh answer from the API decides.
"""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace

from actors.model.job import STEP, Job, JobNews

COMPLETED_KEPT = 5000
LATE = 60.0  # A webhook older than this is timed by GitHub's stamp, and not by its arrival.


class Ledger:
    def __init__(self, installation_id: str) -> None:
        self._installation_id = installation_id
        self.open: dict[int, Job] = {}
        self.open_by_repository: dict[str, dict[int, Job]] = {}
        self.queued: OrderedDict[int, Job] = OrderedDict()
        self._heard_at: dict[int, float] = {}
        self._completed: OrderedDict[int, Job] = OrderedDict()

    def __iter__(self) -> Iterator[Job]:
        yield from self._completed.values()
        yield from self.open.values()

    def get(self, job_id: int) -> Job | None:
        return self.open.get(job_id) or self._completed.get(job_id)

    def heard_since(self, job_id: int, moment: float) -> bool:
        return job_id in self._heard_at and self._heard_at[job_id] > moment

    def after(self, news: JobNews, now: float, asked_at: float | None) -> Job | None:
        """The job as the news leaves it, or None if that is as it was.

        `asked_at` is when the API was asked, and None for a webhook.
        """
        old = self.get(news.id)
        if old and STEP[news.status] <= STEP[old.status]:
            fresh = asked_at is not None and not self.heard_since(news.id, asked_at)
            held = fresh and (old.status, news.status) == ("queued", "waiting")
            named = old.status == news.status and news.runner_name and not old.runner_name
            if not (held or named):
                return None
        if not old:
            # A webhook's arrival is timed more finely than GitHub's stamp, and by our own clock.
            just_now = asked_at is None and news.status in ("waiting", "queued")
            queued_at = now if just_now else min(news.created_at or now, now)
            old = Job(
                id=news.id,
                installation_id=self._installation_id,
                run_id=news.run_id,
                repository=news.repository,
                workflow=news.workflow,
                name=news.name,
                labels=news.labels,
                public=news.public,
                url=news.url,
                status=news.status,
                queued_at=queued_at,
            )
            if news.status in ("waiting", "queued"):
                return old
        elif news.status in ("waiting", "queued"):
            return replace(old, status=news.status, queued_at=now)
        started_at = old.started_at
        if started_at is None and (news.runner_name or news.status == "in_progress"):
            live = asked_at is None and news.status == "in_progress"
            started_at = now if live else min(max(news.started_at or now, old.queued_at), now)
        completed_at = None
        if news.status == "completed":
            ended = min(news.completed_at or now, now)
            if asked_at is None and now - ended < LATE:
                ended = now
            completed_at = max(ended, started_at or old.queued_at)
        return replace(
            old,
            status=news.status,
            started_at=started_at,
            completed_at=completed_at,
            conclusion=news.conclusion,
            runner_name=news.runner_name or old.runner_name,
        )

    def put(self, job: Job, now: float) -> None:
        if job.status == "queued":
            self.queued[job.id] = job
        else:
            self.queued.pop(job.id, None)
        if job.status != "completed":
            self.open[job.id] = self.open_by_repository.setdefault(job.repository, {})[job.id] = job
            self._heard_at[job.id] = now
            return
        if self.open.pop(job.id, None):
            del self._heard_at[job.id], self.open_by_repository[job.repository][job.id]
            if not self.open_by_repository[job.repository]:
                del self.open_by_repository[job.repository]
        self._completed[job.id] = job
        if len(self._completed) > COMPLETED_KEPT:
            self._completed.popitem(last=False)


def in_doubt(old: Job | None, news: JobNews) -> bool:
    """Whether a webhook says `queued` of a waiting job, or the reverse. It may only be late."""
    return old is not None and {old.status, news.status} == {"queued", "waiting"}


def closed(job: Job, conclusion: str) -> JobNews:
    """News that ends a job which GitHub will never say more about."""
    return JobNews(
        job.id, job.run_id, job.repository, "completed", job.labels, conclusion=conclusion
    )
