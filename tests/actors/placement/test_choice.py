import pytest

from actors.config import hosts, pools
from actors.placement.refusal import is_full, sentence


def where(yard):
    return [it.details["host"] for it in yard.audited("runner.create")]


def profile(cpus, memory_mb, **more):
    return {"standard": {"cpus": cpus, "memory_mb": memory_mb}, **more}


async def refusal(yard, pool):
    await yard.wait(1.1)
    return yard.fleet.board.refusals[pool.id]


async def test_the_mixed_fleet_fills_its_big_host_and_then_spreads(yard):
    await yard.host("big", 12, 32768, runner_profile=profile(3, 8192, minimum={"cpus": 2}))
    small = [
        await yard.host(f"small{n}", 4, 16384, runner_profile=profile(1.5, 4096)) for n in (1, 2)
    ]
    pool = await yard.pool(size_from_profile=True, max_runners=20)
    yard.queue(count=8)
    first, second = (it.name for it in sorted(small, key=lambda it: it.id))
    assert (
        sentence(await refusal(yard, pool))
        == "no host can take a new docker runner (3 at capacity)"
    )
    assert where(yard) == ["big"] * 3 + [first, second] * 2
    assert [it.allocation.runner.cpus for it in yard.live()] == [300] * 3 + [150] * 4


async def test_a_pin_outranks_the_machine(yard):
    await yard.host("big", 64, priority={"override": 0})
    await yard.host("small", 8, 16384, capacity=1)
    await yard.pool(min_runners=2)
    assert where(yard) == ["small", "big"]


@pytest.mark.parametrize(
    ("order", "expected"),
    [("headroom", "aabaa"), ("best_fit", "bbbaa"), ("largest_standard", "bbbaa")],
)
async def test_the_host_order_decides_among_equal_scores(yard, order, expected):
    await yard.set(scheduler__host_order=order)
    await yard.host("a", 16, 65536, runner_profile=profile(2, 4096))
    await yard.host("b", 16, 65536, runner_profile=profile(5, 12288))
    await yard.pool(size_from_profile=True, min_runners=5, max_runners=5)
    assert "".join(where(yard)) == expected


async def test_a_runner_is_reduced_only_when_no_host_holds_it_whole(yard):
    await yard.host("best", 8, 65536, priority={"override": 100})
    await yard.host("other", 6, 65536)
    size = {"cpus": 5, "memory_mb": 4096, "min_cpus": 2}
    await yard.pool(resources=size, min_runners=9, max_runners=9)
    given = [(it.allocation.runner.cpus, it.allocation.source) for it in yard.live()]
    assert where(yard) == ["best", "other", "best"]
    assert given == [(500, "pool"), (500, "pool"), (250, "reduced")]


async def test_a_refusal_counts_each_host_under_its_cause_and_follows_the_fleet(yard):
    await yard.host("podman", machine={"backends": ["podman"]}, labels={"zone": "eu"})
    await yard.host("elsewhere")
    await yard.host("tiny", 2, 4096, capacity=1, labels={"zone": "eu"})
    await yard.host("full-disk", machine={"disk_free_mb": 2048}, labels={"zone": "eu"})
    await yard.host("closed", cordoned=True, capacity=1, labels={"zone": "eu"})
    pool = await yard.pool(host_selector={"zone": "eu"}, resources={"cpus": 4, "memory_mb": 1024})
    yard.queue(count=2)
    misconfigured = await refusal(yard, pool)
    assert sentence(misconfigured) == (
        "no host can take a new docker runner (1 cordoned, 1 low on disk, 1 without the docker "
        "backend, 1 not matching the pool's host selector, 1 too small for this pool's limits)"
    )
    assert not is_full(misconfigured)
    await yard.edit(hosts.edit, "closed", {"cordoned": False})
    assert where(yard) == ["closed"]
    assert is_full(await refusal(yard, pool))
    await yard.edit(hosts.edit, "closed", {"capacity": 2})
    assert pool.id not in yard.fleet.board.refusals


async def test_a_fleet_full_of_other_pools_warm_runners_is_not_merely_full(yard):
    await yard.host(capacity=2)
    await yard.pool("warm", min_runners=2)
    await yard.started()
    pool = await yard.pool()
    yard.queue()
    stuck = await refusal(yard, pool)
    assert "(1 filled by runners that other pools keep warm)" in sentence(stuck)
    assert not is_full(stuck)
    yard.queue("warm")
    assert is_full(await refusal(yard, pool))


async def test_a_missing_backend_is_explained_in_the_agents_words(yard):
    said = {"backends": ["podman"], "unavailable": {"docker": "the socket is not readable"}}
    await yard.host("box", machine=said)
    pool = await yard.pool(min_runners=1)
    assert sentence(await refusal(yard, pool)).endswith(
        "box says: the socket is not readable; the hosts offer podman"
    )


async def test_disk_is_charged_only_to_a_pool_that_asks_for_it(yard):
    await yard.host(machine={"disk_free_mb": 2048 + 25 * 1024})
    hungry = await yard.pool(resources={"disk_gb": 10}, min_runners=4)
    other = await yard.pool("other", min_runners=4)
    assert (len(yard.live(hungry)), len(yard.live(other))) == (2, 4)


async def test_room_that_frees_goes_to_the_higher_priority_but_for_one_runner_an_interval(yard):
    host = await yard.host(capacity=1, cordoned=True)
    host.engine.start_delay = 1
    await yard.pool("high", priority=1, max_runners=50)
    await yard.pool("low", max_runners=50)
    yard.github.watchers.append(
        lambda job: (
            job.status == "in_progress"
            and yard.bed.agenda.after(2, lambda: yard.github.finish(job))
        )
    )
    yard.queue("high", count=50), yard.queue("low", count=50)
    await yard.edit(hosts.edit, host.id, {"cordoned": False})
    await yard.wait(37)
    assert "".join(it.details["pool"][0] for it in yard.audited("runner.create")) == "hhhhlhhhlhhhl"


async def test_pools_of_one_priority_take_turns_across_passes(yard):
    await yard.set(scheduler__max_creates_per_tick=2)
    for name in "abc":
        await yard.pool(name, min_runners=4)
    await yard.host(capacity=9)
    order = "".join(it.details["pool"] for it in yard.audited("runner.create"))
    assert order == order[:3] * 3
    assert set(order) == set("abc")


async def test_a_waiting_job_takes_the_room_of_another_pools_spare_runner_at_once(yard):
    await yard.host(capacity=3)
    idle = await yard.pool("idle", min_runners=3, idle_timeout="1h")
    await yard.started()
    await yard.edit(pools.edit, idle.id, {"min_runners": 1})
    await yard.pool("ci")
    await yard.pool("warm", min_runners=1)  # Wanting to be warm is no reason to retire another.
    assert len(yard.live(idle)) == 3
    first = yard.queue()
    await yard.started()
    assert (first.status, len(yard.live(idle))) == ("in_progress", 2)
    await yard.edit(pools.delete, "warm")
    later = yard.queue(count=2)
    await yard.wait(60)
    assert ([it.status for it in later], len(yard.live(idle))) == (["in_progress", "queued"], 1)


async def test_as_many_spare_runners_go_as_a_large_job_needs_and_no_more(yard):
    await yard.host(cpus=9)
    idle = await yard.pool("idle", min_runners=8, max_runners=8, resources={"cpus": 1})
    await yard.started()
    await yard.edit(pools.edit, idle.id, {"min_runners": 0})
    await yard.pool(resources={"cpus": 3})
    job = yard.queue()
    await yard.started()
    assert (job.status, len(yard.live(idle))) == ("in_progress", 5)


async def test_after_five_minutes_a_hosts_freed_room_is_kept_for_a_large_runner(yard):
    await yard.host(cpus=5)
    await yard.pool("small", max_runners=99, resources={"cpus": 1, "memory_mb": 1024})
    await yard.pool("large", resources={"cpus": 4, "memory_mb": 1024})
    yard.github.watchers.append(
        lambda job: (
            job.status == "in_progress"
            and yard.bed.agenda.after(41, lambda: yard.github.finish(job))
        )
    )
    for _ in range(4):
        yard.queue("small")
        await yard.wait(10)
    small, large = yard.queue("small", count=60), yard.queue("large")
    await yard.wait(300)
    assert large.status == "queued"
    await yard.wait(55)
    assert large.status == "in_progress"
    await yard.wait(900)
    assert {it.status for it in small} == {"completed"}


async def test_on_a_full_fleet_fairness_gives_a_lower_priority_one_runner_in_four(yard):
    await yard.host(capacity=1)
    await yard.pool("high", priority=1)
    await yard.pool("low")
    jobs, order = [*yard.queue("high", count=9), *yard.queue("low", count=9)], ""
    for _ in range(9):
        await yard.wait(60)
        (running,) = (it for it in jobs if it.status == "in_progress")
        order += "H" if "high" in running.labels else "l"
        yard.github.finish(running)
    assert order == "HlHHHlHHH"


async def test_a_job_for_an_absent_architecture_is_not_blamed_on_a_profile(yard):
    await yard.host(runner_profile=profile(1, 2048))
    await yard.host("other", runner_profile=profile(4, 8192))
    pool = await yard.pool(size_from_profile=True, resources={"min_cpus": 3})
    yard.queue("ci", "arm64")
    assert dict((await refusal(yard, pool)).counts) == {"platform": 2}
