import pytest

from actors.config import hosts, pools, settings
from actors.config.auto_pools import propose
from actors.config.upkeep import Upkeep
from actors.model.errors import Conflict, Invalid
from actors.model.host import Machine
from actors.model.views import HostStatus
from tests.actors.config.drafts import NOW, audited, fleet, host, later, pool, sized, standard

AUTO = {"scheduler": {"auto_pools": "on"}}


def kept(draft, upkeep=None):
    (upkeep or Upkeep()).run(draft)
    return draft


def hear(draft, name, health, at=NOW):
    draft.board.hosts[draft.snapshot.host(name).id] = HostStatus(at, health)


def maxima(draft):
    return {it.name: it.max_runners for it in draft.snapshot.pools.values() if it.enabled}


def test_a_new_host_moves_to_its_recommendation_at_once():
    draft = fleet([host()])
    hear(draft, "box", "unknown")
    box = kept(draft).snapshot.host("box")
    assert (box.capacity, box.reserve_cpus, box.reserve_memory_mb) == (3, 1, 1638)
    assert (box.auto_adjust, box.adjusted_at) == (None, NOW)
    assert draft.change.events[0].details["reason"] == "its cpu holds 3 runner(s)"
    assert not kept(later(draft, 3600)).change


def test_a_host_moves_at_most_once_in_five_minutes():
    draft = later(kept(fleet([host()])), 299)
    pools.create(draft, pool(**sized(1, 1024)))
    assert Upkeep().run(draft) == NOW + 300
    assert draft.snapshot.host("box").capacity == 3
    assert kept(later(draft, 1)).snapshot.host("box").capacity == 7


@pytest.mark.parametrize(
    "a_host",
    [
        host(capacity=0),
        host(cordoned=True),
        host(cpus=0),
        host(capacity=8),
        host(auto_adjust=False),
    ],
)
def test_auto_adjust_leaves_some_hosts_alone(a_host):
    assert not kept(fleet([a_host])).change


def test_a_silent_host_is_adjusted_once_it_is_heard():
    draft = fleet([host()])
    hear(draft, "box", "unhealthy")
    assert Upkeep().run(draft) == NOW + 300
    assert not draft.change
    hear(draft, "box", "healthy")
    assert audited(kept(draft)) == ["host.auto_adjust"]


def test_a_host_may_be_kept_in_a_fleet_that_is_not():
    draft = fleet([host("a"), host("b", auto_adjust=True)], scheduler={"host_auto_adjust": False})
    assert [it.subject for it in kept(draft).change.events] == ["b"]


def test_a_move_that_would_strand_a_pool_is_skipped():
    draft = kept(fleet([host(count=3)], [pool(**sized(7.5, 1024))]))
    assert [it.reserve_cpus for it in draft.snapshot.hosts.values()] == [1, 1, 0]


def test_a_host_changes_class_after_ten_unbroken_minutes():
    upkeep = Upkeep()
    draft = kept(fleet([host("box", 12, 32768, capacity=8)], **AUTO), upkeep)

    def class_after(seconds, cpus):
        nonlocal draft
        draft = later(draft, seconds)
        hosts.measured(draft, draft.snapshot.host("box").id, Machine(cpus=cpus, memory_mb=32768))
        return kept(draft, upkeep).snapshot.host("box").size_class

    steps = [(0, 4), (599, 4), (0, 12), (1, 4), (599, 4), (1, 4)]
    assert [class_after(*it) for it in steps] == ["medium"] * 5 + ["small"]


def test_a_size_label_moves_a_host_at_once():
    draft = kept(fleet([host("box", 12, 32768, capacity=8)], **AUTO))
    hosts.edit(draft, "box", {"labels": {"size": "large"}})
    assert maxima(kept(draft)) == {"zoomies-large": 2}


def five_hosts(**sections):
    machines = [
        host("l", 32, 131072, capacity=8),
        host("m", 12, 32768, capacity=8, count=2),
        host("s", 4, 16384, capacity=8, count=2),
    ]
    return kept(fleet(machines, **(sections or AUTO)))


def test_each_class_gets_a_pool_as_large_as_its_hosts():
    draft = five_hosts()
    assert maxima(draft) == {"zoomies-large": 7, "zoomies-medium": 10, "zoomies-small": 6}
    assert draft.snapshot.pool("zoomies-small").labels == (
        "zoomies",
        "zoomies-small",
        "linux",
        "x64",
    )
    again = later(draft)
    assert Upkeep().run(again) == NOW + 60
    assert not again.change


def test_arm_hosts_get_pools_of_their_own():
    draft = kept(fleet([host("pi", 4, 8192, {"arch": "arm64"}, capacity=8)], **AUTO))
    assert maxima(draft) == {"zoomies-arm64-small": 3}
    assert draft.snapshot.pool("zoomies-arm64-small").labels[1:] == (
        "zoomies-small",
        "linux",
        "arm64",
    )


def test_shadow_only_reports():
    draft = five_hosts(scheduler={"auto_pools": "shadow"})
    assert not draft.snapshot.pools
    assert [it.room for it in propose(draft.snapshot, draft.board, NOW)] == [6, 10, 7]


def test_hosts_that_cannot_work_leave_the_maximum_and_an_empty_pool_is_kept():
    draft = five_hosts()
    hosts.edit(draft, "l", {"cordoned": True})
    hear(draft, "m-1", "unhealthy")
    hear(draft, "s-1", "incompatible")
    assert maxima(kept(later(draft, 600))) == {"zoomies-medium": 10, "zoomies-small": 3}
    draft = kept(later(draft, 601))
    assert maxima(draft) == {"zoomies-medium": 5, "zoomies-small": 3}
    assert not draft.snapshot.pool("zoomies-large").enabled


def test_an_automatic_pool_takes_only_its_own_settings():
    draft = five_hosts()
    pools.edit(draft, "zoomies-small", {"auto": {"warm": 9, "cap": 4}, "idle_timeout": "1m"})
    pools.switch(draft, "zoomies-large", enabled=False)
    assert maxima(kept(draft)) == {"zoomies-medium": 10, "zoomies-small": 4}
    assert draft.snapshot.pool("zoomies-small").min_runners == 4
    with pytest.raises(Invalid, match="the controller keeps"):
        pools.edit(draft, "zoomies-small", {"max_runners": 9})
    with pytest.raises(Conflict, match="the controller keeps"):
        pools.delete(draft, "zoomies-small")
    settings.change(draft, {"scheduler.auto_pools": "off"})
    pools.delete(draft, "zoomies-small")
    assert draft.snapshot.pool("zoomies-small").deleting


@pytest.mark.parametrize("own", [pool("Zoomies-Small"), pool(labels=["zoomies-small"])])
def test_a_pool_of_the_operators_is_never_taken_over(own):
    draft = kept(fleet([host("s", 4, 16384, capacity=8)], [own], **AUTO))
    assert [it.size_class for it in draft.snapshot.pools.values()] == [None]


def test_auto_adjust_never_reserves_what_a_hosts_own_standard_needs():
    draft = kept(fleet([host("tight", **standard(7.5)), host("other")], [pool()]))
    assert [it.reserve_cpus for it in draft.snapshot.hosts.values()] == [0, 1]


@pytest.mark.parametrize("mode", ["off", "shadow"])
def test_an_automatic_pool_that_is_no_longer_kept_can_be_switched(mode):
    draft = kept(fleet([host()], **AUTO))
    (name,) = maxima(draft)
    settings.change(draft, {"scheduler.auto_pools": mode})
    pools.switch(draft, name, False)
    assert not maxima(kept(draft))
    pools.switch(draft, name, True)
    assert list(maxima(kept(draft))) == [name]


def test_a_class_too_small_for_a_sidecar_says_so_and_cannot_be_enabled():
    rules = {"auto_pools": "on", "auto_pools_docker_mode": "dind"}
    draft = kept(fleet([host(cpus=4)], scheduler=rules))
    (proposal,) = propose(draft.snapshot, draft.board, NOW)
    assert "runners.small_cpus" in proposal.unfit
    with pytest.raises(Conflict, match="no host has room"):
        pools.switch(draft, "zoomies-small", True)
    settings.change(draft, {"runners.small_cpus": 2, "runners.small_memory_mb": 4096})
    assert maxima(kept(draft)) == {"zoomies-small": 1}
