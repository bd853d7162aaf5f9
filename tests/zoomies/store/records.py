"""Records for the store's tests."""

from dataclasses import replace

import trio

from actors.model.installation import Installation
from actors.model.job import Job
from actors.model.platform import Platform
from actors.model.runner import Allocation, Folders, Limits, Runner

INSTALLATION = Installation(
    id="ins_1", target="acme", webhook_secret="hook-hunter2", token="ghp_hunter2"
)
SIZE = Allocation(150, 4096, runner=Limits(150, 4096))


def job(id, **changes):
    plain = Job(id, "ins_1", 7, "Acme/app", "CI", "lint", ("linux",), False, "", "queued", 100.0)
    return replace(plain, **changes)


def completed(id, at, **changes):
    return job(id, status="completed", completed_at=at, **changes)


def runner(id, **changes):
    linux = Platform("linux", "x64")
    plain = Runner(
        id, f"z-{id}", "pool_1", "host_1", "ins_1", linux, "i", SIZE, Folders(), 1.0, 1.0
    )
    return replace(plain, **changes)


def closed(id, **changes):
    return runner(id, state="removed", placed=False, registered=False, **changes)


async def save(store, *put, delete=()):
    outcomes, finished = [], trio.Event()
    store.commit(put, delete, lambda failure: (outcomes.append(failure), finished.set()))
    await finished.wait()
    assert outcomes == [None]
