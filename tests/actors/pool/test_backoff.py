from itertools import pairwise

import pytest

from actors.config import pools
from actors.model.runner import Exit


def attempts(yard):
    return [it.at for it in yard.audited("runner.create")]


def failures(yard):
    (status,) = yard.fleet.board.pools.values()
    return status.failures


async def broken_host(yard, name="host", **fields):
    host = await yard.host(name, **fields)
    host.engine.start_delay, host.engine.is_broken = 0.001, lambda launch: launch.image != "fixed"
    return host


async def test_the_wait_doubles_from_ten_seconds_to_five_minutes(yard):
    await broken_host(yard)
    await yard.pool()
    yard.queue()
    await yard.wait(1000)
    waits = [round(later - earlier) for earlier, later in pairwise(attempts(yard))]
    assert waits == [10, 20, 40, 80, 160, 300, 300]


async def test_runners_that_fail_together_count_once_and_one_tries_again(yard):
    await broken_host(yard)
    await yard.pool()
    yard.queue(count=4)
    await yard.wait(9)
    assert (len(attempts(yard)), failures(yard).count) == (4, 1)
    await yard.wait(2)
    assert (len(attempts(yard)), failures(yard).count) == (5, 2)


async def test_the_next_try_is_on_another_host_and_its_success_ends_the_wait(yard):
    await broken_host(yard, "bad", priority={"override": 100})
    await yard.host("good")
    await yard.pool()
    job = yard.queue()
    await yard.wait(16)
    assert (yard.host_of(job), failures(yard)) == ("good", None)


async def test_an_edit_that_may_be_the_fix_is_tried_at_once(yard):
    await broken_host(yard)
    await yard.pool()
    job = yard.queue()
    await yard.wait(400)
    await yard.edit(pools.edit, "ci", {"image": "fixed"})
    await yard.wait(1)
    assert job.status == "in_progress"


@pytest.mark.parametrize("exit", [Exit(1), Exit(137, oom="runner")])
async def test_a_runner_that_dies_under_a_job_says_nothing_of_the_next(yard, exit):
    host = await yard.host()
    await yard.pool()
    yard.queue()
    await yard.started()
    host.engine.end(*host.engine.alive, exit)
    await yard.wait(1)
    assert yard.audited("runner.failed") and not failures(yard)
