"""The demo's stream of jobs, and the telling of each one's progress."""

import signal
import statistics
from collections import Counter, deque
from collections.abc import Callable
from random import Random

import trio

from actors.problems.waiting import why_waiting
from actors.runtime import now
from zoomies.demo.fleet import POOL, Demo, open_demo
from zoomies.sim.github import Job

SCRIPTS = {
    "lint": "seq 20000 | grep -c 7 >count; sleep 0.3",
    "unit tests": 'test "$(seq 5000 | sort -rn | head -1)" = 5000; sleep 0.6',
    "build": "head -c 4000000 /dev/zero >image; sha256sum image >sum; sha256sum -c sum; sleep 0.8",
    "docs": "echo '# Zoomies' | tr a-z A-Z >index; grep -q ZOOM index; sleep 0.2",
}
REPOSITORIES = ("api", "web", "tools")
MOST_WAITING = 6
EXPLAIN_AFTER = 2.0
GIVE_UP_AFTER = 120.0


class Show:
    def __init__(self, demo: Demo, say: Callable[[str], None]) -> None:
        self._demo, self._say, self._began = demo, say, now()
        self._open: dict[int, Job] = {}
        self._explained: set[int] = set()
        self._moved_at = now()
        self._waits: deque[float] = deque(maxlen=10_000)
        self.conclusions = Counter[str | None]()
        demo.github.watchers.append(self._tell)

    async def play(self, jobs: int) -> None:
        """Returns once all have run, or nothing has moved for a long time."""
        random, numbers = Random(0), iter(range(1, jobs + 1))
        number = next(numbers, None)
        while (number or self._open) and now() - self._moved_at < GIVE_UP_AFTER:
            if number and sum(it.status == "queued" for it in self._open.values()) < MOST_WAITING:
                name = random.choice(list(SCRIPTS))
                where = random.choice(REPOSITORIES)
                self._demo.github.queue(
                    [POOL], id=number, repository=where, name=name, script=SCRIPTS[name]
                )
                number = next(numbers, None)
            await trio.sleep(random.uniform(0.1, 0.6))
            await self._explain()
        with trio.move_on_after(10):
            while self._demo.leftovers():  # noqa: ASYNC110
                await trio.sleep(0.02)

    def sum_up(self) -> bool:
        """Returns whether all went well."""
        passed, ran, left = self.conclusions["success"], self.conclusions.total(), self._open
        self._say(f"\n{ran} jobs ran: {passed} passed, {ran - passed} failed.")
        if self._waits:
            middle, longest = statistics.median(self._waits), max(self._waits)
            self._say(f"They waited {middle:.2f} s at the median, and {longest:.2f} s at most.")
        if left:
            self._say(f"{len(left)} had not finished.")
        elif leftovers := self._demo.leftovers():
            self._say(f"Left behind: {', '.join(leftovers)}.")
            return False
        else:
            self._say("Every runner, folder and registration is gone.")
        return not left and passed == ran

    def end(self) -> None:
        self._demo.github.watchers.remove(self._tell)

    def _tell(self, job: Job) -> None:
        self._moved_at, self._open[job.id] = now(), job
        if job.status == "queued":
            self._line(job, "queued", job.run.repo.name)
        elif job.status == "in_progress" and job.runner:
            self._waits.append(waited := now() - job.created_at)
            self._line(job, "running", f"on {job.runner.name}, after {waited * 1000:.0f} ms")
        else:
            del self._open[job.id]
            self._explained.discard(job.id)
            self.conclusions[job.conclusion] += 1
            self._line(
                job, "done", f"{job.conclusion} in {now() - (job.started_at or now()):.1f} s"
            )

    async def _explain(self) -> None:
        controller = self._demo.controller
        for job in list(self._open.values()):
            if job.id in self._explained or now() - job.created_at < EXPLAIN_AFTER:
                continue
            stored = await controller.store.listings.job(job.id)
            if stored and stored.status == job.status == "queued":
                self._explained.add(job.id)
                fleet = controller.fleet
                self._line(job, "waits", why_waiting(stored, fleet.snapshot, fleet.board, now()))

    def _line(self, job: Job, state: str, detail: str) -> None:
        self._say(
            f"{now() - self._began:6.2f}s  job {job.id:<3} {job.name:<11} {state:<8} {detail}"
        )


async def run_show(jobs: int, say: Callable[[str], None]) -> bool:
    """Returns whether all went well."""
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with open_demo() as demo, trio.open_nursery() as nursery:

            async def play() -> None:
                await show.play(jobs)
                nursery.cancel_scope.cancel()

            say("A real controller and agent, a stand-in GitHub, and jobs that run as processes.")
            say(f"To look in: ZOOMIES_STATE_DIR={demo.state_dir} zoomies status")
            say("For a fleet that stays up, with its pages: zoomies demo --stay\n")
            show = Show(demo, say)
            nursery.start_soon(play)
            try:
                await anext(signals)
                nursery.cancel_scope.cancel()
            finally:
                well = show.sum_up()
                show.end()
    return well
