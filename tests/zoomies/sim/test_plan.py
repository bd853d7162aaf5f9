import pytest

from actors.model.errors import Invalid
from tests.zoomies.sim.replays import fault, fleet, host, job, pool, trace
from zoomies.sim.plan import find_plan


@pytest.mark.parametrize("count", [None, 3, 40])
def test_the_plan_is_the_fewest_hosts_whatever_the_file_has(count):
    plan = find_plan(fleet([host(count=count)]), trace(*[job()] * 9), 10)
    assert plan.best.hosts == {"box": 5}
    assert {it.hosts["box"]: it.meets for it in plan.table}.items() >= {(4, False), (5, True)}


def test_each_kind_is_sized_for_its_own_jobs_and_one_with_none_goes():
    hosts = [host(it, labels={"kind": it}) for it in ("small", "large", "spare")]
    pools = [pool(it, host_selector={"kind": it}) for it in ("small", "large")]
    jobs = [job(labels=("small",))] * 40 + [job(labels=("large",)), job(labels=("gpu",))]
    plan = find_plan(fleet(hosts, pools), trace(*jobs), 70)
    assert plan.best.hosts == {"small": 10, "large": 1, "spare": 0}
    assert [it["labels"] for it in plan.left_out] == [["gpu"]]


@pytest.mark.parametrize(
    ("file", "target", "words"),
    [
        (fleet(pools=[pool(max_runners=3)]), 10, "at its maximum of 3 runners"),
        (fleet(), 4, "starting in pool ci"),
        (fleet(pools=[pool(resources={"cpus": 999})]), 10, "can run no job"),
    ],
)
def test_a_wait_that_no_number_of_hosts_meets_is_explained(file, target, words):
    plan = find_plan(file, trace(*[job()] * 8), target)
    assert plan.best is None
    assert words in plan.obstacle
    assert len(plan.trials) <= 3


def test_a_fault_on_a_host_stays_on_the_first_of_its_kind():
    file = fleet(faults=[fault("host_crash", host="box")])
    assert find_plan(file, trace(job(200)), 10).best.hosts == {"box": 2}


def test_there_is_nothing_to_plan_without_jobs():
    with pytest.raises(Invalid, match="no job"):
        find_plan(fleet(), trace(), 10)
