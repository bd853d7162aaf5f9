"""Watches the running fleet from outside its actors, and keeps what pages and metrics show of it.

It stores a sample of the load at a steady pace, and a scaling event for each pool that has changed.
It looks at most once a second, so a burst of starts is one event and costs them next to nothing.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import structlog
import trio

from actors.fleet import Fleet
from actors.model.chronicle import Histogram, Sample, ScalingEvent, ScalingKind
from actors.model.event import Event
from actors.model.job import Job
from actors.model.pool import Pool
from actors.model.ports.store import Record
from actors.model.views import Cause, PoolStatus, Refusal
from actors.placement.refusal import sentence
from actors.problems.problem import counted
from actors.problems.waiting import backoff_sentence
from actors.runtime import now
from zoomies.api.views.fleet import slots_of
from zoomies.store import SqlStore

SAMPLE_EVERY = 15.0
LOOK_EVERY = 1.0
WAIT_BOUNDS = (1.0, 2.5, 5.0, 10.0, 20.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0)

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class _Seen:
    live: int = 0
    causes: frozenset[Cause] | None = None  # Of its refusal.
    failures: int = 0


class Chronicler:
    def __init__(self, fleet: Fleet, store: SqlStore) -> None:
        self._fleet, self._store = fleet, store
        # Since this start of the controller.
        self.waits = Histogram(WAIT_BOUNDS)
        self.conclusions = Counter[tuple[str, str]]()  # By pool id.
        self.decisions = Counter[tuple[str, str, str, str]]()  # Resource, pool id, mode, outcome.
        self._unsampled: list[float] = []
        self._reports: dict[str, float | None] = {}  # When each host's counted report came.
        self._seen: dict[str, _Seen] = {}
        self._stirred = trio.Event()
        store.on_commit = self._saw

    async def run(self) -> None:
        await trio.sleep(LOOK_EVERY)  # Runners that the pools load are no scaling.
        self._seen = {id: _Seen(it.live) for id, it in self._fleet.board.pools.items()}
        due = now()
        while True:
            self._stirred = trio.Event()
            try:
                if events := list(self._scaling()):
                    await self._store.add_scaling_events(events)
                if now() >= due:
                    due = now() + SAMPLE_EVERY
                    self._count_decisions()
                    await self._store.add_sample(self._sample())
            except Exception:
                log.exception("the fleet's history could not be stored; it will have a gap")
            with trio.move_on_after(max(due - now() - LOOK_EVERY, 0)):
                await self._stirred.wait()
            await trio.sleep(LOOK_EVERY)

    def _saw(self, records: Sequence[Record]) -> None:
        """A job is committed together with the events of its start and its end."""
        jobs: dict[str, Job] = {}
        events: list[Event] = []
        for it in records:
            if isinstance(it, Job):
                jobs[str(it.id)] = it
            elif isinstance(it, Event):
                events.append(it)
        for event in events:
            job = jobs.get(event.subject)
            if job and event.kind == "job.start":
                wait = max((job.started_at or event.at) - job.queued_at, 0.0)
                self.waits.observe(wait)
                self._unsampled.append(wait)
            elif job and event.kind == "job.complete":
                self.conclusions[job.pool_id or "", job.conclusion or "unknown"] += 1
        self._stirred.set()

    def _sample(self) -> Sample:
        snapshot, board = self._fleet.snapshot, self._fleet.board
        pools, waits, self._unsampled = board.pools.values(), self._unsampled, []
        oldest = min((it.oldest_queued_at for it in pools if it.oldest_queued_at), default=now())
        return Sample(
            at=now(),
            queued=sum(it.queued for it in pools),
            busy=sum(it.runners.get("busy", 0) for it in pools),
            runners=sum(it.live for it in pools),
            slots=slots_of(snapshot, board)[0],
            oldest_wait=max(now() - oldest, 0.0),
            started=len(waits),
            total_wait=sum(waits),
            max_wait=max(waits, default=0.0),
        )

    def _count_decisions(self) -> None:
        """Agents decide more often than they report. Each report's last word counts once."""
        hosts, pools = self._fleet.board.hosts, self._fleet.snapshot.pools
        for id, host in hosts.items():
            for runner in host.runners if host.seen_at != self._reports.get(id) else ():
                pool, it = pools.get(runner.workload.pool_id), runner.elastic
                if pool and it and it.cpu_state != "off":
                    self.decisions[
                        "cpu", pool.id, pool.cpu_burst.mode or "observe", it.cpu_state
                    ] += 1
                if pool and it and it.memory_outcome:
                    mode = pool.memory_burst.mode or "observe"
                    self.decisions["memory", pool.id, mode, it.memory_outcome] += 1
        self._reports = {id: it.seen_at for id, it in hosts.items()}

    def _scaling(self) -> Iterator[ScalingEvent]:
        board, seen, self._seen = self._fleet.board, self._seen, {}
        for pool in self._fleet.snapshot.pools.values():
            status, refusal = board.pools.get(pool.id, PoolStatus()), board.refusals.get(pool.id)
            was = seen.get(pool.id, _Seen())
            new = self._seen[pool.id] = _Seen(
                status.live,
                frozenset(dict(refusal.counts)) if refusal else None,
                status.failures.count if status.failures else 0,
            )
            for kind, before, after, why in self._steps(pool, status, refusal, was, new):
                yield ScalingEvent(
                    now(), pool.id, pool.name, kind, before, after, status.queued, why
                )

    def _steps(
        self, pool: Pool, status: PoolStatus, refusal: Refusal | None, was: _Seen, new: _Seen
    ) -> Iterator[tuple[ScalingKind, int, int, str]]:
        live, wanted = new.live, max(status.desired, new.live)
        scaled = f"scaled {pool.name} {was.live} -> {live}"
        stuck = f"cannot scale {pool.name} {live} -> {wanted}"
        if was.causes is not None and not refusal:
            yield "placed_again", live, live, f"{pool.name} no longer waits for a host"
        if live > was.live:
            yield "scale_up", was.live, live, f"{scaled}: {_demand(pool, status)}"
        elif live < was.live:
            ending = status.last_ending
            why = f"the last to go went because {ending}" if ending else "fewer are needed"
            yield "scale_down", was.live, live, f"{scaled}: {why}"
        if refusal and new.causes != was.causes:
            yield "refused", live, wanted, f"{stuck}: {sentence(refusal)}"
        if status.failures and new.failures > was.failures:
            yield "backoff", live, wanted, f"{stuck}: {backoff_sentence(status.failures, now())}"


def _demand(pool: Pool, status: PoolStatus) -> str:
    if status.live <= pool.min_runners:
        return f"it keeps {counted(pool.min_runners, 'runner', 'runners')} ready"
    return (
        f"{counted(status.queued, 'job', 'jobs')} queued, {status.runners.get('busy', 0)} running"
    )
