from typing import get_args

import pytest

from actors.model.event import Event
from tests.zoomies.store.records import SIZE, closed, completed, job, runner, save
from zoomies.store.listings import Grouping, JobStats


def ids(page):
    return [it.id for it in page[0]], page[1]


async def test_jobs_are_filtered_and_paged_newest_first(sql):
    await save(
        sql, job(1, queued_at=300.0), job(2, pool_id="p"), completed(3, 5.0, repository="a/b")
    )
    jobs = sql.listings.jobs
    assert ids(await jobs()) == ([1, 3, 2], 3)
    assert ids(await jobs(limit=1, offset=1)) == ([3], 3)
    assert ids(await jobs(offset=10**30)) == ([], 3)
    assert ids(await jobs(status="queued")) == ([1, 2], 2)
    assert ids(await jobs(pool_id="p")) == ([2], 1)
    assert ids(await jobs(repository="ACME/app")) == ([1, 2], 2)
    assert [await sql.listings.job(id) for id in (2, 9, 10**30)] == [
        job(2, pool_id="p"),
        None,
        None,
    ]


async def test_runners_are_filtered_and_found_by_id_or_name(sql):
    await save(sql, runner("a", created_at=9.0, pool_id="p"), closed("b", host_id="h"))
    runners = sql.listings.runners
    assert ids(await runners()) == (["a", "b"], 2)
    assert ids(await runners(states=("removed", "idle"))) == (["b"], 1)
    assert ids(await runners(pool_id="p")) == (["a"], 1)
    assert ids(await runners(host_id="h")) == (["b"], 1)
    assert [(await sql.listings.runner(it)).id for it in ("a", "z-b")] == ["a", "b"]
    assert await sql.listings.runner("%") is None


async def test_events_come_last_written_first(sql):
    a = Event(1.0, "host.cordon", "one", {"why": ["é", 1]}, by="admin")
    b, c = Event(1.0, "host.cordon", "two", {}), Event(1.0, "host.delete", "one", {})
    await save(sql, a, b, c)
    assert await sql.listings.events() == ([c, b, a], 3)
    assert await sql.listings.events(kind="host.cordon", limit=1) == ([b], 2)
    assert await sql.listings.events(subject="one") == ([c, a], 2)


async def test_stats_sum_the_jobs_that_completed_since(sql):
    await save(
        sql,
        completed(1, 120.0, started_at=110.0, pool_id="p", conclusion="success"),
        completed(2, 160.0, started_at=130.0, pool_id="p", conclusion="timed_out"),
        completed(3, 150.0, conclusion="cancelled"),
        completed(4, 119.0, started_at=101.0, pool_id="p", conclusion="failure"),
        job(5, pool_id="p"),
    )
    assert await sql.listings.job_stats("pool", 120.0) == [
        JobStats("p", 2, 1, 20.0, 30.0, 20.0, 30.0),
        JobStats(None, 1, 0, None, None, None, None),
    ]


@pytest.mark.parametrize(
    ("by", "key"),
    list(
        zip(
            get_args(Grouping),
            ["p", "Acme/app", "CI", "lint", "h", "1.5 CPU, 4 GB", "ok"],
            strict=True,
        )
    ),
)
async def test_stats_group_by_each_column(sql, by, key):
    await save(sql, completed(1, 5.0, pool_id="p", host_id="h", allocation=SIZE, conclusion="ok"))
    assert [it.key for it in await sql.listings.job_stats(by)] == [key]


async def test_pruning_takes_only_what_ended_long_ago_and_no_event(sql):
    await save(sql, *(completed(id, 10.0) for id in range(10, 460)))
    await save(sql, job(1, queued_at=1.0), completed(2, 60.0), Event(1.0, "kind", "subject", {}))
    await save(sql, runner("a", state="removed"), closed("b"), closed("c", changed_at=30.0))
    assert await sql.prune(50.0, 20.0) == (450, 1)
    assert ids(await sql.listings.jobs()) == ([2, 1], 2)
    assert ids(await sql.listings.runners()) == (["c", "a"], 2)
    assert (await sql.listings.events())[1] == 1
