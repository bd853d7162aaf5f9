"""What every store promises, in a database or in memory."""

import threading

import pytest
import trio

from actors.model.event import Event
from actors.model.host import Host, Machine, Throttle
from actors.model.installation import Installation
from actors.model.platform import Platform
from actors.model.pool import Pool
from actors.model.runner import Folders, Peaks
from actors.model.settings import Setting
from actors.model.tokens import ApiToken, JoinToken
from tests.zoomies.store.records import INSTALLATION, SIZE, closed, completed, job, runner, save
from zoomies.sim.store import MemoryStore
from zoomies.store import open_store


@pytest.fixture(params=["sqlite", "postgres", "memory", "slow memory"])
def kind(request):
    url = request.getfixturevalue("postgres").url if request.param == "postgres" else None
    return request.param, url


@pytest.fixture
async def store(kind, tmp_path, nursery):
    name, url = kind
    if "memory" not in name:
        async with open_store(tmp_path, url) as store:
            yield store
    else:
        store = MemoryStore(0.001 if name == "slow memory" else 0.0)
        nursery.start_soon(store.run)
        yield store


def ignore(failure):
    pass


async def test_every_kind_of_document_reads_back_the_same(store):
    documents = [
        INSTALLATION,
        Pool(id="a", name="lint", env={"KEY": "é"}, idle_timeout="90s", drain_timeout="1h"),
        Host(id="a", name="one", machine=Machine(cpus=4, memory_mb=8192, enforces=None)),
        Throttle(id="a", rung=2),
        Setting(id="a", value={"on": [1, "5m", None]}),
        ApiToken(id="a", name="admin", token_hash="ab", created_at=1.5),
        JoinToken(id="a", token_hash="cd", expires_at=9.0, ttl="10m"),
    ]
    await save(store, *documents)
    assert [(await store.documents(type(it)))[0] for it in documents] == documents
    (installation,) = await store.documents(Installation)
    assert installation.token.get_secret_value() == "ghp_hunter2"


async def test_documents_come_in_the_order_of_their_ids_or_one_by_id(store):
    a, b = Throttle(id="a"), Throttle(id="b")
    await save(store, b, a)
    assert await store.documents(Throttle) == [a, b]
    assert await store.documents(Throttle, "b") == [b]
    assert await store.documents(Throttle, "c") == []


async def test_the_last_of_a_put_and_a_delete_wins(store):
    a, b = Throttle(id="a"), Throttle(id="b")
    await save(store, a, b, Setting(id="a", value=1))
    store.commit([a], [b], ignore)
    store.commit([b], [a], ignore)
    assert await store.documents(Throttle) == [b]
    assert len(await store.documents(Setting)) == 1


async def test_a_read_sees_commits_that_are_not_acknowledged_yet(store):
    store.commit([job(1), runner("r"), Event(1.0, "runner.create", "r", {})], [], ignore)
    assert await store.open_jobs("ins_1") == [job(1)]


async def test_commits_are_acknowledged_in_order_on_the_event_loop(store):
    heard = []
    for id in range(100):
        store.commit([job(id)], [], lambda it, id=id: heard.append((id, it, threading.get_ident())))
        if id % 7 == 0:
            await trio.lowlevel.checkpoint()
    assert len(await store.open_jobs("ins_1")) == 100
    assert heard == [(id, None, threading.get_ident()) for id in range(100)]


async def test_a_job_keeps_every_field_and_an_id_of_64_bits(store):
    full = completed(
        2**63 - 1,
        200.25,
        name="'; DROP TABLE jobs; -- \0 ✓",
        platform=Platform("linux", ""),
        allocation=SIZE,
        folders=Folders(),
        peaks=Peaks(cpus=120),
        fault="oom",
    )
    await save(store, full)
    (read,) = await store.completed_jobs(1)
    assert read == full
    assert read.platform.os == "linux"


@pytest.mark.parametrize("same_turn", [True, False])
async def test_a_completed_job_never_goes_back_but_may_learn_more(store, same_turn):
    for state in (job(1), completed(1, 5.0), completed(1, 5.0, fault="oom"), job(1)):
        store.commit([state], [], ignore)
        if not same_turn:
            await save(store)
    assert await store.open_jobs("ins_1") == []
    assert await store.completed_jobs(5) == [completed(1, 5.0, fault="oom")]


async def test_open_jobs_are_one_installations_oldest_first(store):
    jobs = [job(3, queued_at=1.0, status="waiting"), job(1, status="in_progress"), job(2)]
    await save(store, *reversed(jobs), job(4, installation_id="other"), completed(5, None))
    assert await store.open_jobs("ins_1") == jobs


async def test_completed_jobs_are_the_last_to_complete_oldest_first(store):
    other = completed(4, 40.0, installation_id="other")
    await save(store, completed(1, 30.0), completed(2, 10.0, pool_id="p"), completed(3, 20.0))
    await save(store, other, job(5, pool_id="p"))
    assert [it.id for it in await store.completed_jobs(3)] == [3, 1, 4]
    assert [it.id for it in await store.completed_jobs(2, installation_id="ins_1")] == [3, 1]
    assert [it.id for it in await store.completed_jobs(9, pool_id="p")] == [2]


async def test_a_runner_is_open_until_it_is_removed_and_cleaned_up(store):
    await save(store, runner("a"), runner("b"))
    lingering = runner("b", state="removed", placed=False)
    await save(store, closed("a"), lingering)
    for match in ({}, {"host_id": "host_1"}, {"pool_id": "pool_1"}):
        assert await store.open_runners(**match) == [lingering]


async def test_open_runners_match_every_filter_oldest_first(store):
    a = runner("a", created_at=3.0)
    b = runner("b", created_at=2.0, host_id="host_2")
    c = runner("c", pool_id="pool_2", installation_id="ins_2")
    await save(store, a, b, c)
    assert await store.open_runners() == [c, b, a]
    assert await store.open_runners(pool_id="pool_1") == [b, a]
    assert await store.open_runners(host_id="host_1") == [c, a]
    assert await store.open_runners(installation_id="ins_2") == [c]
    assert await store.open_runners(host_id="host_1", pool_id="pool_1") == [a]
