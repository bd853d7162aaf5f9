"""Faults that chaos found, each cut down to its cause."""

from actors.config import hosts, pools

ARM = {"arch": "arm64"}


async def test_jobs_for_a_platform_with_no_host_do_not_use_up_the_maximum(yard):
    await yard.host()
    await yard.pool(max_runners=2)
    yard.queue("ci", "arm64", count=3)
    jobs = yard.queue(count=3)
    await yard.started()
    assert [it.status for it in jobs] == ["in_progress", "in_progress", "queued"]


async def test_jobs_for_a_cordoned_platform_do_not_hold_up_another(yard):
    await yard.host("intel")
    arm = await yard.host("arm", machine=ARM)
    await yard.pool(max_runners=2)
    await yard.edit(hosts.edit, arm.id, {"cordoned": True}, confirm=True)
    held, free = yard.queue("ci", "arm64", count=2), yard.queue("ci", "x64")
    await yard.started()
    assert free.status == "in_progress"
    await yard.edit(hosts.edit, arm.id, {"cordoned": False})
    await yard.started()
    assert [it.status for it in held] == ["in_progress", "queued"]


async def test_jobs_for_a_platform_with_no_host_do_not_use_up_their_repositorys_limit(yard):
    await yard.host()
    await yard.pool(repository_scale_up_limit=2)
    yard.queue("ci", "arm64", count=2)
    jobs = yard.queue(count=3)
    await yard.started()
    assert [it.status for it in jobs] == ["in_progress", "in_progress", "queued"]


async def test_two_platforms_share_one_repositorys_limit(yard):
    await yard.host("intel")
    await yard.host("arm", machine=ARM)
    await yard.pool(repository_scale_up_limit=2, max_runners=9)
    for arch in ("arm64", "x64"):
        yard.queue("ci", arch, count=3)
    await yard.wait(60)
    assert yard.states() == ["busy", "busy"]


async def test_a_draining_runner_does_not_make_the_last_warm_one_look_spare(yard):
    await yard.host(capacity=2)
    warm = await yard.pool("warm", min_runners=2, idle_timeout="1h")
    await yard.pool()
    await yard.started()
    await yard.edit(pools.edit, warm.id, {"min_runners": 1})
    yard.github.latency = 2
    yard.queue(count=2)
    await yard.wait(60)
    assert yard.states(warm) == ["idle"]


async def test_two_pools_that_keep_the_same_host_do_not_lock_each_other_out(yard):
    await yard.host(cpus=5)
    await yard.pool("whole", resources={"cpus": 4.5, "memory_mb": 1024})
    first = yard.queue("whole")
    await yard.started()
    jobs = []
    for name, cpus, memory_mb, priority in (
        ("a", 1, 1024, 9),
        ("b", 4, 2048, 0),
        ("c", 3, 200000, 0),
    ):
        await yard.pool(name, priority=priority, resources={"cpus": cpus, "memory_mb": memory_mb})
        jobs.append(yard.queue(name))
    await yard.wait(400)
    for _ in range(4):
        for running in (it for it in (first, *jobs) if it.status == "in_progress"):
            yard.github.finish(running)
        await yard.started()
    assert [it.status for it in jobs] == ["completed"] * 3


async def test_an_installation_does_not_hold_on_to_runners_that_never_had_a_job(yard):
    await yard.host()
    yard.github.down = True
    warm = await yard.pool(min_runners=2, idle_timeout="0s")
    await yard.wait(30)
    yard.github.down = False
    await yard.wait(120)
    outcomes = yard.fleet.world.addresses[yard.installation.id].actor._jobs.outcomes
    assert len(outcomes._live) == 2
    await yard.edit(pools.edit, warm.id, {"min_runners": 0})
    await yard.wait(60)
    assert not outcomes._live
