from actors.model.runner import Limits
from tests.zoomies.sim.replays import Played, fleet, host, job, pool

SIZED = {"cpus": 2, "memory_mb": 2048}


async def busy(yard, cpus, memory_mb):
    machine = await yard.host(cpus=8, memory_mb=16384)
    await yard.pool(resources=SIZED, memory_burst={"mode": "off"})
    queued = yard.queue()
    await yard.started()
    (id,) = machine.engine.connected
    machine.engine.use(id, cpus, memory_mb, 200)
    return machine, id, queued


async def test_samples_follow_the_runners_within_their_limits(yard):
    machine, id, queued = await busy(yard, 3, 1000)
    await yard.wait(50)
    usage = machine.site.usage
    assert (usage.cpu_percent, usage.load) == (25, 2)
    assert abs(usage.memory_available_mb - (16384 - 500)) <= 10
    used, sidecar = await machine.engine.measure(id)
    assert (round(used.cpu_seconds), used.memory_mb, sidecar) == (100, 500, None)
    assert used.throttled_periods > 0
    yard.github.finish(queued)
    assert (machine.site.usage.load, machine.site.usage.memory_available_mb) == (0, 16384)


async def test_a_job_is_killed_as_it_passes_its_limit_which_can_be_raised(yard):
    machine, id, queued = await busy(yard, 1, 4096)
    await machine.engine.limit(id, Limits(memory_mb=3072), Limits())
    await yard.wait(74)
    assert queued.status == "in_progress"
    await yard.wait(2)
    assert (queued.conclusion, yard.jobs[queued.id].fault) == ("failure", "oom")


async def test_a_shown_figure_replaces_that_one_alone(yard):
    site = (await yard.host(cpus=8, memory_mb=16384)).site
    site.show({"load": 12})
    assert (site.usage.load, site.usage.cpu_percent) == (12, 0)
    site.show({})
    assert site.usage.load == 0


def test_peaks_in_a_trace_can_run_a_job_out_of_memory():
    file = fleet(pools=[pool(resources=SIZED)])
    played = Played(file, job(peak_memory_mb=4096), job(peak_memory_mb=2048))
    assert [it.end for it in played.outcome.visits] == ["out_of_memory", "done"]
    assert played.times("runner.failed") == [20]


def test_with_no_limits_the_largest_job_dies_when_the_machine_is_full():
    hosts = [host(machine={"cpus": 4, "memory_mb": 8192})]
    file = fleet(hosts, scheduler={"default_runner_limits": False})
    played = Played(file, job(peak_memory_mb=3000), job(peak_memory_mb=6000))
    assert [it.end for it in played.outcome.visits] == ["done", "out_of_memory"]
