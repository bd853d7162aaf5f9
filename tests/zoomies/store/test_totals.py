from random import Random
from typing import get_args

from actors.model.chronicle import Sample
from actors.model.runner import Peaks
from tests.zoomies.store.records import SIZE, completed, job, save
from zoomies.store import listings, totals
from zoomies.store.listings import Period
from zoomies.store.totals import DAY, HOUR, Grouping


def some_jobs(random, ids):
    for id in ids:
        ended = float(random.choice([HOUR * random.randrange(30), random.randrange(16 * DAY)]))
        yield completed(
            id,
            ended,
            started_at=random.choice([None, ended - 60]),
            pool_id=random.choice(["a", "b", None]),
            conclusion=random.choice(["success", "failure"]),
            fault=random.choice([None, "oom"]),
            peaks=Peaks(memory_mb=random.randrange(9000)),
            allocation=random.choice([None, SIZE]),
        )


async def assert_exact(sql, monkeypatch):
    asked = [("pool", it) for it in (1800.0, 5.0 * HOUR, DAY, DAY + 4000.0, 20.0 * DAY)]
    for by, since in asked + [(it, 0.0) for it in get_args(Grouping)]:
        quick = await sql.listings.job_stats(by, since)
        with monkeypatch.context() as patch:
            patch.setattr(totals, "MOST_STALE", -1)  # Which sums the jobs themselves.
            assert quick == await sql.listings.job_stats(by, since)
        assert quick or since > 16 * DAY


async def test_totals_equal_the_jobs_after_late_news_and_pruning(sql, monkeypatch):
    random = Random(1)
    await save(sql, *some_jobs(random, range(30)))
    await sql.sum_jobs(14.5 * DAY)
    await assert_exact(sql, monkeypatch)
    await save(sql, *some_jobs(random, range(100, 104)))
    await assert_exact(sql, monkeypatch)
    await sql.prune(6.5 * HOUR, 0.0)
    await assert_exact(sql, monkeypatch)
    await sql.sum_jobs(21.0 * DAY)
    assert not await sql.listings.read(lambda it: totals.due(it, 40.0 * DAY))
    await assert_exact(sql, monkeypatch)


async def test_a_job_that_arrives_while_its_hour_is_summed_keeps_the_hour_stale(sql):
    await save(sql, completed(1, 10.0))
    hour, *_ = await sql.listings.read(lambda it: totals.due(it, DAY))
    *sums, clearing = totals.summing(*hour)
    await sql._run(*sums)
    await save(sql, completed(2, 20.0))
    await sql._run(clearing)
    assert [it.count for it in await sql.listings.job_stats("pool")] == [2]


async def test_a_count_stops_past_the_offset_and_a_walk_misses_no_job(sql, monkeypatch):
    monkeypatch.setattr(listings, "COUNTED", 4)
    monkeypatch.setattr(listings, "WALKED_AT_ONCE", 3)
    await save(sql, *map(job, range(10)))
    assert [(await sql.listings.jobs(limit=2, offset=it))[1] for it in (0, 4, 9)] == [4, 8, 10]
    walked = [it.id async for some in sql.listings.every_job(None, None, None) for it in some]
    assert walked == list(range(9, -1, -1))


async def test_samples_merge_into_periods_and_are_pruned(sql):
    await sql.add_sample(Sample(60.0, 5, 1, 1, 8, 9.0, 2, 30.0, 20.0))
    await sql.add_sample(Sample(75.0, 1, 4, 4, 8, 2.0, 1, 3.0, 3.0))
    await sql.add_sample(Sample(120.0, 0, 0, 0, 8, 0.0))
    first, _ = await sql.listings.periods(0.0, 60)
    assert first == Period(75, 5, 4, 4, 8, 9.0, 20.0, 3, 33.0)
    await sql.prune_chronicle(100.0)
    assert [it.at for it in await sql.listings.periods(0.0, 60)] == [120]
