"""A made-up last hour for the demo, so that its charts and its what-if have something to go on."""

import heapq
from collections.abc import Iterator
from random import Random

from actors.model.chronicle import Sample
from actors.model.job import Job
from actors.model.snapshot import Snapshot
from actors.runtime import now
from zoomies.chronicler import SAMPLE_EVERY
from zoomies.controller import Controller
from zoomies.demo import crowd

HOUR = 3600.0
FIRST_ID = 10**9  # Far from those that the stand-in gives out.


async def invent(controller: Controller, slots: int) -> None:
    store, end = controller.store, now()
    jobs = list(_jobs(controller.fleet.snapshot, end))
    store.commit(
        [it for it in jobs if it.completed_at and it.completed_at < end], (), lambda _: None
    )
    for step in range(int(HOUR / SAMPLE_EVERY), -1, -1):
        await store.add_sample(_sample(jobs, end - step * SAMPLE_EVERY, slots))


def _jobs(snapshot: Snapshot, end: float) -> Iterator[Job]:
    random = Random(2)
    free = {name: [0.0] * it["max_runners"] for name, it in crowd.POOLS.items()}  # From when.
    for id, (at, repository, name) in enumerate(crowd.arrivals(random, end - HOUR - 60), FIRST_ID):
        if at >= end:
            return
        work = crowd.WORK[name]
        pool, started = snapshot.pool(work.pool), max(at, free[work.pool][0]) + crowd.RUNNER_START
        heapq.heapreplace(free[work.pool], completed := started + crowd.length(random, name))
        yield Job(
            id=id,
            installation_id=pool.installation,
            run_id=id,
            repository=f"{snapshot.installations[pool.installation].target}/{repository}",
            workflow=work.workflow,
            name=name,
            labels=pool.labels,
            public=False,
            url="",
            status="completed",
            queued_at=at,
            started_at=started,
            completed_at=completed,
            conclusion=crowd.conclusion(random),
            pool_id=pool.id,
        )


def _sample(jobs: list[Job], at: float, slots: int) -> Sample:
    times = [(it.queued_at, it.started_at or 0, it.completed_at or 0) for it in jobs]
    queued = [came for came, began, _ in times if came <= at < began]
    waits = [began - came for came, began, _ in times if at - SAMPLE_EVERY < began <= at]
    busy = sum(began <= at < ended for _, began, ended in times)
    starting = sum(at < began <= at + crowd.RUNNER_START for _, began, _ in times)
    oldest = at - min(queued, default=at)
    return Sample(
        at, len(queued), busy, busy + starting, slots, oldest, len(waits), sum(waits),
        max(waits, default=0.0),
    )  # fmt: skip
