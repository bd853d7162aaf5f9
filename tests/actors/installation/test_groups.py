import pytest

from actors.config import installations
from tests.installed import problems, reinstall


def group_of(yard, job):
    return yard.github.groups[job.runner.group_id].name


@pytest.mark.parametrize(
    ("chosen", "group"),
    [(None, "zoomies"), ("", "Default"), ("Default", "Default"), ("GPU", "gpu")],
)
async def test_a_pool_is_in_the_managed_group_unless_it_names_another(yard, chosen, group):
    yard.github.group("gpu")
    await yard.host()
    await yard.pool(runner_group=chosen)
    job = yard.queue()
    await yard.started()
    assert group_of(yard, job) == group
    assert "pool.runner_group_unresolved" not in problems(yard)


async def test_the_managed_group_is_open_to_public_repositories_only_while_they_are_allowed(yard):
    await yard.host()
    await yard.pool(min_runners=1)
    yard.github.repository("open", public=True)
    job = yard.queue(repository="open")
    await yard.wait(60)
    assert (job.status, yard.jobs[job.id].unmatched, yard.states()) == (
        "queued",
        "public",
        ["idle"],
    )
    await reinstall(yard, allow_public=True)
    assert job.status == "in_progress"
    await reinstall(yard, allow_public=False)
    assert not any(it.public for it in yard.github.groups.values())


async def test_an_absent_group_means_default_until_it_exists_and_then_idle_runners_move(yard):
    await yard.host()
    await yard.pool(runner_group="gpu", min_runners=2)
    job = yard.queue()
    await yard.started()
    assert "no runner group gpu" in problems(yard)["pool.runner_group_unresolved"]
    gpu = yard.github.group("gpu")
    await yard.wait(130)
    groups = {it.busy: it.group_id for it in yard.github.runners.values()}
    assert (groups, job.status) == ({True: 1, False: gpu.id}, "in_progress")
    assert "pool.runner_group_unresolved" not in problems(yard)


@pytest.mark.parametrize(
    ("theirs", "allowed", "words"),
    [
        ({"visibility": "selected"}, False, "limited to some"),
        ({"public": True}, False, "admits public"),
        ({}, True, "keeps public repositories out"),
    ],
)
async def test_someone_elses_group_of_our_name_is_reported_and_never_changed(
    yard, theirs, allowed, words
):
    await yard.edit(installations.delete, "acme")
    del yard.github.groups[2]
    group = yard.github.group("zoomies", **theirs)
    before = repr(group)
    fields = {key: it for key, it in yard.github.installation() if key != "id"}
    await yard.edit(installations.add, fields | {"allow_public": allowed})
    await yard.host()
    await yard.pool()
    job = yard.queue()
    await yard.started()
    assert words in problems(yard)["pool.runner_group_unresolved"]
    assert (group_of(yard, job), repr(group)) == ("Default", before)


async def test_a_managed_group_that_was_deleted_is_made_again(yard):
    await yard.host()
    await yard.pool()
    yard.github.group("later")
    del yard.github.groups[2]
    job = yard.queue()
    await yard.wait(30)
    assert group_of(yard, job) == "zoomies"


async def test_a_job_of_another_installation_is_not_served_and_the_pool_is_named(yard):
    fields = {key: it for key, it in yard.github.installation(target="acme/site") if key != "id"}
    await yard.edit(installations.add, fields)
    await yard.host()
    await yard.pool(installation="acme/site")
    yard.queue()
    await yard.wait(60)
    assert not yard.rows
    words = "pool ci has those labels but belongs to another installation, acme/site"
    assert words in problems(yard)["jobs.unmatched"]
