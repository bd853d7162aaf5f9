import pytest

from actors.config import installations, pools
from actors.installation.routing import DAY, Classes
from actors.model.job import Job, JobNews
from actors.model.runner import Allocation, Limits, Peaks
from actors.model.settings import Settings
from tests.yard import lost


def pool_of(yard, job):
    row = yard.jobs[job.id]
    return yard.fleet.snapshot.pools[row.pool_id].name if row.pool_id else row.unmatched


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["CI"], "a-plain"),
        (["ci", "gpu"], "gpu"),
        (["ci", "self-hosted", "linux", "x64"], "a-plain"),
        (["ci", "arm64"], "z-arm"),
        (["ci", "windows"], "no_pool"),
        (["ci", "x64", "arm64"], "no_pool"),
        (["bare"], "bare"),
        (["bare", "self-hosted"], "no_pool"),
        (["off"], "no_pool"),
    ],
)
async def test_the_pool_with_the_fewest_other_labels_wins_and_then_the_name(yard, labels, expected):
    await yard.host("intel", labels={"kind": "intel"})
    await yard.host("arm", labels={"kind": "arm"}, machine={"arch": "arm64"})
    await yard.pool("gpu", labels=["ci", "gpu"], priority=9, host_selector={"kind": "intel"})
    for name in ("b-plain", "a-plain"):
        await yard.pool(name, labels=["ci"], host_selector={"kind": "intel"})
    await yard.pool("z-arm", labels=["ci"], host_selector={"kind": "arm"})
    await yard.pool("bare", no_default_labels=True)
    await yard.pool("off", enabled=False)
    job = yard.queue(*labels)
    await yard.wait()
    assert pool_of(yard, job) == expected


async def test_a_public_repositorys_job_is_no_demand_until_the_operator_allows_it(yard):
    await yard.pool()
    yard.github.repository("open", public=True)
    job = yard.queue(repository="open")
    await yard.wait()
    assert pool_of(yard, job) == "public"
    await yard.edit(installations.edit, "acme", {"allow_public": True})
    assert pool_of(yard, job) == "ci"


async def test_a_job_never_crosses_to_another_installations_pool(yard):
    fields = {key: it for key, it in yard.github.installation(target="other/app") if key != "id"}
    await yard.edit(installations.add, fields)
    await yard.pool(installation="other/app")
    job, stranger = yard.queue(), JobNews(99, 99, "third/app", "queued", ("ci",))
    await yard.fleet.deliver(yard.installation.id, stranger)
    assert (pool_of(yard, job), pool_of(yard, stranger)) == ("other_installation", "uncovered")


async def test_a_repository_with_its_own_installation_is_no_demand_for_its_organisations(yard):
    yard.github.repository("app")
    fields = {key: it for key, it in yard.github.installation(target="acme/app") if key != "id"}
    await yard.edit(installations.add, fields)
    wide = await yard.pool("wide", labels=["ci"], installation="acme")
    own = await yard.pool("own", labels=["ci"], installation="acme/app")
    await yard.wait(400)
    yard.bed.webhooks = lost
    yard.queue()
    await yard.wait(60)
    assert [yard.fleet.board.pools[it.id].queued for it in (own, wide)] == [1, 0]


async def test_a_job_queued_for_a_day_is_stale(yard):
    job = yard.queue("nobody")
    await yard.wait(DAY - 1)
    assert yard.jobs[job.id].status == "queued"
    await yard.wait(32)
    assert yard.jobs[job.id].conclusion == "stale"


async def classed(yard, routing="on"):
    await yard.set(scheduler__auto_pools="on", scheduler__size_routing=routing)
    await yard.host("s", 4, 16384, capacity=1)
    await yard.host("m", 12, 32768, capacity=1)
    await yard.host("l", 32, 131072, capacity=1)


async def test_a_class_label_then_a_pin_then_medium_decide_a_jobs_class(yard):
    await classed(yard)
    await yard.edit(pools.pin, {"repository": "acme/app", "job": "lint", "size_class": "small"})
    jobs = (
        yard.queue("zoomies-large", name="lint"),
        yard.queue("zoomies", name="lint"),
        yard.queue("zoomies"),
    )
    await yard.wait()
    assert [pool_of(yard, it) for it in jobs] == [
        "zoomies-large",
        "zoomies-small",
        "zoomies-medium",
    ]


async def test_with_no_room_for_two_minutes_a_job_tries_larger_and_then_smaller(yard):
    await classed(yard)
    jobs = yard.queue("zoomies", count=3)
    await yard.wait(119)
    assert [it.status for it in jobs] == ["in_progress", "queued", "queued"]
    await yard.wait(30)
    assert [yard.host_of(it) for it in jobs] == ["m", "l", "s"]


async def test_a_job_that_names_its_class_waits_for_it(yard):
    await classed(yard)
    jobs = yard.queue("zoomies-small", count=2)
    await yard.wait(600)
    assert (jobs[1].status, len(yard.rows)) == ("queued", 1)


async def test_shadow_routing_records_the_class_and_moves_nothing(yard):
    await classed(yard, "shadow")
    job = yard.queue("zoomies")
    await yard.wait()
    assert (pool_of(yard, job), yard.jobs[job.id].size_class) == ("zoomies-large", "medium")


def ran(number, day, memory_mb, fault=None):
    given, peaks = Allocation(runner=Limits(100, 2048)), Peaks(100, memory_mb)
    return Job(
        number, "i", 1, "acme/app", "CI", "build", (), False, "", "completed", 0,
        completed_at=day * DAY, allocation=given, peaks=peaks, fault=fault,
    )  # fmt: skip


@pytest.mark.parametrize(
    ("runs", "days", "expected"), [(10, 7, "small"), (9, 8, "medium"), (30, 6.9, "medium")]
)
def test_a_kill_moves_a_job_up_at_once_and_ten_clean_runs_over_a_week_move_it_down(
    runs, days, expected
):
    classes, settings = Classes(), Settings()
    classes.learn(job := ran(0, 0, 1000), settings)
    assert classes.of(job, (), 0) == "small"
    classes.learn(ran(1, 0, 2000, "oom"), settings)
    assert classes.of(job, (), 0) == "medium"
    for number in range(1, runs + 1):
        classes.learn(ran(1 + number, days * number / runs, 1000), settings)
    assert classes.of(job, (), days * DAY) == expected
    assert classes.of(job, (), (days + 14.1) * DAY) == "medium"
