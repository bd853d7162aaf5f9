from actors.model.pool import PoolSpec
from actors.model.schema import leaves
from tests.daemon import until

NEW = "/pools/new"
DIND = {"name": "builds", "docker_mode": "dind"}
CPU_SHARE = "resources.daemon_cpu_share_percent"


def stored(daemon, name="ci"):
    return daemon.fleet.snapshot.pool(name)


async def test_every_field_of_a_pool_has_a_control(daemon, owner):
    asked = {f"tmpfs.{it}.enabled": "true" for it in ("work", "tmp", "daemon")}
    page = await owner.preview(NEW, DIND | asked, _sizing="fixed")
    missing = {key for key, _ in leaves(PoolSpec) if f'name="{key}"' not in page.html}
    assert missing == {
        "installation",  # There is only one.
        "size_from_profile",  # It is one of the three ways to size.
        "resources.daemon_share_percent",  # Each of its two halves has a control.
        *("auto.warm", "auto.cap", "auto.paused"),
    }


async def test_a_new_maximum_follows_the_room_until_it_is_typed_over(daemon, owner):
    await daemon.join(capacity=6, cpus=16, memory_mb=65536)
    assert (await owner.open(NEW)).value("max_runners") == "6"
    big = {"_sizing": "fixed", "resources.cpus": "5", "max_runners": "6"}
    page = await owner.preview(NEW, big)
    assert (page.value("max_runners"), "Room for 3 runners on 1 host" in page.words) == ("3", True)
    page = await owner.preview(NEW, big, _touched="max_runners")
    assert (page.value("max_runners"), "Set the maximum to 3" in page.words) == ("6", True)


async def test_an_overcommitted_host_is_cut_to_what_fits_in_one_press(daemon, owner):
    await daemon.join(capacity=6, cpus=16, memory_mb=65536)
    big, host = {"_sizing": "fixed", "resources.cpus": "5"}, daemon.fleet.snapshot.host("one")
    assert f'value="fit {host.id} 3"' in (await owner.preview(NEW, big)).html
    await owner.send(NEW, big, _do=f"fit {host.id} 3")
    assert daemon.fleet.snapshot.host("one").capacity == 3
    assert not daemon.fleet.snapshot.pools


async def test_a_new_pool_starts_on_the_split_that_costs_no_runner(daemon, owner):
    await daemon.join("large", capacity=2, cpus=32, memory_mb=65536)
    assert (await owner.preview(NEW, DIND)).value(CPU_SHARE) == "70"
    await daemon.join("thin", capacity=3, cpus=8, memory_mb=32768)
    page = await owner.preview(NEW, DIND)
    assert (page.value(CPU_SHARE), "Costs 3 runners" in page.words) == ("50", True)


async def test_every_mistake_is_marked_at_once_and_what_was_typed_stays(daemon, owner):
    typed = {"name": "", "idle_timeout": "soon", "priority": "high", "host_selector": "gpu"}
    page = await owner.send(NEW, typed)
    assert (page.status, set(page.wrong)) == (422, set(typed))
    assert page.value("idle_timeout") == "soon"
    assert "4 things to fix" in page.words and "Scaling 2 to fix" in page.words


async def test_the_host_socket_has_to_be_accepted(daemon, owner):
    fields = {"name": "ci", "docker_mode": "host-socket"}
    assert (await owner.send(NEW, fields)).wrong == ["_socket"]
    assert (await owner.send(NEW, fields, _socket="true")).status == 204


async def test_a_folder_on_disk_comes_with_what_would_put_it_in_memory(daemon, owner):
    await daemon.join(capacity=4)  # A share of 3891 MB, and the folder needs a runner of 4096.
    page = await owner.preview(NEW, {"name": "ci", "tmpfs.work.enabled": "true"})
    assert "Work folder on disk In memory with the host's capacity at 3" in page.words


async def test_an_edit_that_strands_a_pool_is_a_question_from_either_side(daemon, owner):
    await daemon.join()
    await daemon.pool(resources={"cpus": 4})
    for path, fields in (
        ("/hosts/one/adjust", {"reserve_cpus": "6"}),
        ("/pools/ci/edit", {"resources.cpus": "40"}),
    ):
        before, kept = daemon.fleet.snapshot, (await owner.open(path)).kept
        page = await owner.send(path, kept | fields)
        assert "leave pool ci with no host" in page.words and "Save anyway" in page.words
        assert daemon.fleet.snapshot.since(before).put == ()
        assert (await owner.send(path, kept | fields, _do="confirm")).status == 204
        await daemon.call("PATCH", "/hosts/one", {"reserve_cpus": 0})
    assert stored(daemon).resources.cpus == 40


async def test_two_people_editing_one_pool_are_told_and_both_changes_stand(daemon, owner):
    await daemon.pool(env={"KEY": "hush-hush", "GONE": "1"})
    mine = (await owner.open("/pools/ci/edit")).kept | {"max_runners": "4", "priority": "7"}
    mine["env"] = "KEY=\nMORE=1"
    await daemon.call("PATCH", "/pools/ci", {"max_runners": 9})
    told = await owner.send("/pools/ci/edit", mine)
    assert (told.status, "max_runners is now 9" in told.words) == (409, True)
    await daemon.call("PATCH", "/pools/ci", {"min_runners": 1})
    told = await owner.send("/pools/ci/edit", mine | told.kept)
    assert (told.status, stored(daemon).priority) == (409, 0)
    assert (await owner.send("/pools/ci/edit", mine | told.kept)).status == 204
    pool = stored(daemon)
    assert (pool.max_runners, pool.min_runners, pool.priority) == (9, 1, 7)
    assert pool.env == {"KEY": "hush-hush", "MORE": "1"}


async def test_one_runner_size_is_changed_and_the_rest_of_the_profile_stays(daemon, owner):
    await daemon.join(capacity=8)
    await daemon.call("PATCH", "/hosts/one", {"runner_profile": {"minimum": {"cpus": 1}}})
    path, key = "/hosts/one/sizes", "runner_profile.standard.cpus"
    assert "give it 2 runners , limited by its CPU" in (await owner.preview(path, {key: "3"})).words
    assert (await owner.send(path, {key: "30"})).wrong == [key]
    await owner.send(path, {key: "3"})
    profile = daemon.fleet.snapshot.host("one").runner_profile
    assert (profile.standard.cpus, profile.minimum.cpus) == (3, 1)
    assert "Its CPU holds 2 standard runners" in (await owner.open("/hosts")).words


async def test_a_what_if_replays_past_jobs_with_the_change_and_saves_nothing(daemon, owner):
    await daemon.join()
    await daemon.pool(env={"KEY": "hush-hush"})
    path = "/hosts/one/adjust"
    assert "nothing to replay" in (await owner.send(path, _do="what_if")).words
    jobs = [daemon.github.queue(["ci"]) for _ in range(4)]
    for job in jobs:
        await daemon.job_is(job, "in_progress")
    await until(lambda: all(it.started_at for it in jobs))
    for job in jobs:
        job.started_at -= 100
        job.created_at -= 100
        daemon.github.finish(job)
        await daemon.job_is(job, "completed")
    page = await owner.send(path, capacity="1", _do="what_if")
    assert "Waits, replayed 4 jobs" in page.words
    assert "Longest 5s " in page.words and "longer" in page.words
    assert daemon.fleet.snapshot.host("one").capacity == 4
