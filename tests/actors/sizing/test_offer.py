import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.model.runner import Limits
from actors.sizing.offer import Offer, allocate, covers, raised_to, reduced_to
from actors.sizing.shape import Size
from tests.actors.config.drafts import (
    MIXED_HOSTS,
    MIXED_POOLS,
    fit,
    fleet,
    host,
    pool,
    sized,
    standard,
    survey_of,
)

BOX = host(capacity=4)  # Allocates 7.5 CPU and 15565 MB; a share is 1.87 and 3891.
ROOMY = host("box", 17, 34000, capacity=4, reserve_cpus=1, reserve_memory_mb=2000)  # 4 and 8000.


def dind(**fields):
    return pool(docker_mode="dind", **fields)


def given_to(a_host, a_pool, **sections):
    it = fit(a_host, a_pool, **sections).allocation
    limits = [(each.cpus, each.memory_mb) for each in (it.runner, it.sidecar) if each != Limits()]
    return (it.cpus, it.memory_mb), *limits, it.source


def test_the_mixed_fleet_gives_each_pool_its_own_runner():
    draft = fleet(MIXED_HOSTS, MIXED_POOLS)
    survey = survey_of(draft)
    ci, build, lint = (survey.fits(it) for it in draft.snapshot.pools.values())
    assert [survey.room(it) for it in draft.snapshot.pools.values()] == [7, 3, 4]
    assert [(it.room, it.charge) for it in ci] == [(3, (300, 8192)), (2, (150, 4096))]
    assert "standard runner is 1.5 CPU, below this pool's minimum of 3 CPU" in build[1].excluded
    assert "minimum of 2 CPU is above the 1 CPU" in lint[0].excluded
    assert (lint[1].room, lint[1].charge) == (2, (100, 2048))


@pytest.mark.parametrize(
    ("a_host", "a_pool", "size", "source"),
    [
        (BOX, pool(), (187, 3891), "host"),
        (BOX, pool(**sized(2, 4096)), (200, 4096), "pool"),
        (BOX, pool(**sized(memory_mb=1024)), (187, 1024), "host"),
        (BOX, pool(size_from_profile=True), (200, 4096), "profile"),
        (BOX | standard(3), pool(size_from_profile=True), (300, 4096), "profile"),
        (BOX | standard(3), pool(), (375, 7782), "host"),
        (BOX, pool(**sized(min_cpus=2.5)), (250, 3891), "host"),
        (BOX | standard(minimum={"cpus": 3}), pool(**sized(min_cpus=2)), (300, 3891), "host"),
    ],
)
def test_a_runner_is_limited_to_what_it_is_charged(a_host, a_pool, size, source):
    assert given_to(a_host, a_pool) == (size, size, source)


def test_the_fleet_default_size_does_not_change_slots():
    found = fit(host(capacity=8), pool(size_from_profile=True))
    assert (found.kind.shape.slots, found.room) == (8, 3)


def test_eight_slots_do_not_hold_eight_runners_of_4_gb_in_16():
    assert fit(host(capacity=8), pool(**sized(memory_mb=4096))).room == 3


def test_a_runner_is_unlimited_only_where_no_limit_can_or_should_bind():
    share, off = (187, 3891), {"scheduler": {"default_runner_limits": False}}
    assert given_to(BOX, pool(), **off) == (share, "host")
    assert given_to(BOX, pool(**sized(1)), **off) == ((100, 3891), (100, 0), "host")
    assert given_to(host(cpus=0, memory_mb=0), pool()) == ((0, 0), "host")
    processes = host(capacity=4, machine={"backends": ["process"]})
    assert given_to(processes, pool(backend="process", **sized(1, 512))) == ((100, 512), "pool")
    partial = host(capacity=4, machine={"enforces": ["memory"]})
    assert given_to(partial, pool()) == (share, (0, 3891), "host")
    unverified = host(capacity=4, machine={"enforces": None})
    assert given_to(unverified, pool(**sized(1))) == ((100, 3891), (100, 0), "host")


def test_an_unmeasured_host_is_filled_by_slots_alone():
    assert fit(host(cpus=0, memory_mb=0, capacity=5), pool(**sized(64, 99999))).room == 5


def test_one_reduced_runner_takes_what_is_left_if_there_is_a_minimum():
    assert fit(BOX, pool(**sized(3, 1024))).room == 2
    assert fit(BOX, pool(**sized(3, 1024, min_cpus=1.5))).room == 3
    assert fit(BOX, pool(**sized(3, 1024, min_cpus=1.51))).room == 2
    assert given_to(BOX, pool(**sized(16, 1024, min_cpus=1)))[1:] == ((750, 1024), "reduced")


def test_a_pool_follows_the_fleet_minimum_unless_it_has_its_own_or_states_less():
    minimum = {"runners": {"minimum_cpus": 1.5}}
    assert fit(BOX, pool(**sized(3, 1024)), **minimum).room == 3
    assert fit(BOX, pool(**sized(3, 1024, min_cpus=2)), **minimum).room == 2
    assert fit(BOX, pool(**sized(1, 1024)), **minimum).charge == (100, 1024)


def test_a_typed_pair_gets_the_size_twice_and_is_charged_twice():
    typed = dind(**sized(2, 4096, daemon_share_percent=70))
    assert given_to(ROOMY, typed) == ((400, 8192), (200, 4096), (200, 4096), "pool")
    assert fit(ROOMY, dind(**sized(disk_gb=10))).offer.disk_mb == 20480
    assert given_to(ROOMY, dind(**sized(4))) == ((800, 8000), (400, 4000), (400, 4000), "host")


@pytest.mark.parametrize(("cpus", "room"), [(12, 0), (16, 0), (17, 1)])
def test_a_pair_at_8_cpus_needs_a_host_of_17(cpus, room):
    assert fit(host("box", cpus, 65536), dind(**sized(8, 4096))).room == room


@pytest.mark.parametrize(
    ("shares", "runner", "sidecar"),
    [
        ({}, (200, 4000), (200, 4000)),
        ({"daemon_cpu_share_percent": 70}, (120, 4000), (280, 4000)),
        ({"daemon_share_percent": 35}, (260, 5200), (140, 2800)),
        ({"daemon_share_percent": 35, "daemon_memory_share_percent": 50}, (260, 4000), (140, 4000)),
    ],
)
def test_a_pair_divides_one_slot(shares, runner, sidecar):
    assert given_to(ROOMY, dind(resources=shares)) == ((400, 8000), runner, sidecar, "host")
    assert fit(ROOMY, dind(resources=shares)).room == 4


def test_the_sidecar_part_is_floored_and_the_runner_has_the_rest():
    assert given_to(host(capacity=1), dind())[1:3] == ((375, 7783), (375, 7782))


def test_a_thin_slot_is_refused_with_the_capacity_that_would_fit():
    why = fit(BOX, dind()).excluded
    assert "each of its 4 slots comes to 1.87 CPU" in why
    assert "needs 2 CPU; lower its capacity to 3" in why
    assert fit(host(capacity=3), dind()).room == 3
    assert "needs 4 GB" in fit(BOX, dind(**sized(1))).excluded
    assert "needs 3.34 CPU" in fit(BOX, dind(**sized(daemon_cpu_share_percent=70))).excluded
    assert "needs 0.25 CPU" in fit(host(capacity=31), pool()).excluded
    assert (
        "raise the host's standard" in fit(BOX | standard(1), dind(size_from_profile=True)).excluded
    )


def test_a_minimum_replaces_the_floor_of_a_pair_and_raises_a_thin_slot():
    low = fit(BOX, dind(**sized(min_cpus=0.5, min_memory_mb=1024)))
    assert (low.room, low.charge) == (4, (187, 3891))
    skewed = fit(BOX, dind(**sized(min_cpus=1, min_memory_mb=1024, daemon_cpu_share_percent=70)))
    assert (skewed.room, skewed.charge.cpus, skewed.allocation.runner.cpus) == (2, 334, 101)


def test_presets_are_priced_on_the_fleet():
    draft = fleet([ROOMY, host("thin", capacity=3)], [dind()])
    prices = survey_of(draft).price_splits(draft.snapshot.pool("ci"))
    assert prices == {"even": 7, "image_builds": 4, "work_in_runner": 4}


def test_history_raises_only_what_the_pool_leaves_to_the_host():
    found = fit(BOX, pool(**sized(1)))
    charge = raised_to(found.offer, found.appetite, Size(300, 6016))
    assert charge == (100, 6016)
    assert allocate(found.appetite, found.kind.shape, found.offer, charge).source == "history"


def test_disk_is_a_gate_and_is_charged_only_when_a_pool_asks():
    def room(free_mb, **resources):
        return fit(
            host(capacity=4, machine={"disk_free_mb": free_mb}), pool(**sized(**resources))
        ).room

    assert [room(2048), room(2049), room(2048 + 25 * 1024, disk_gb=10)] == [0, 4, 2]


@pytest.mark.parametrize(
    ("a_host", "a_pool", "words"),
    [
        (host(), pool(backend="podman"), "podman backend"),
        (host(labels={"gpu": "no"}), pool(host_selector={"gpu": "true"}), "gpu=true"),
        (host(), pool(host_selector={"arch": "arm64"}), "arch=arm64"),
        (host(labels={"arch": "arm64"}), pool(host_selector={"arch": "amd64"}), "arch=amd64"),
        (host(), pool(labels=["Windows"]), "windows"),
        (host(labels={"fake": "true"}), pool(), "fake=true"),
        (host(cordoned=True), pool(), "cordoned"),
        (host(capacity=0), pool(), "paused"),
        (host(machine={"disk_free_mb": 0}), pool(), "low on disk"),
        (host(), pool(**sized(10)), "2.5 CPU short"),
    ],
)
def test_a_host_with_no_room_says_why(a_host, a_pool, words):
    found = fit(a_host, a_pool)
    assert found.room == 0
    assert words in found.excluded


@pytest.mark.parametrize(
    ("a_host", "selector"),
    [
        (host(labels={"gpu": "true"}), {}),
        (host(), {"os": "linux", "arch": "amd64"}),
        (host(), {"arch": "x64"}),
        (host(labels={"arch": "arm64"}), {"arch": "arm64"}),
        (host(labels={"fake": "true"}), {"fake": "true"}),
    ],
)
def test_a_selector_matches_labels_and_then_what_the_agent_reports(a_host, selector):
    assert fit(a_host, pool(host_selector=selector)).excluded is None


@st.composite
def pools(draw):
    cpus, memory_mb = draw(st.sampled_from([0, 0.5, 2, 7])), draw(st.sampled_from([0, 1024, 9000]))
    resources = sized(
        cpus,
        memory_mb,
        min_cpus=draw(st.sampled_from([0, 0.25, 0.5])),
        min_memory_mb=draw(st.sampled_from([0, 512, 1000])),
        daemon_cpu_share_percent=draw(st.integers(10, 90)),
        daemon_memory_share_percent=draw(st.integers(10, 90)),
    )
    return pool(
        docker_mode=draw(st.sampled_from(["none", "dind"])),
        size_from_profile=not (cpus or memory_mb) and draw(st.booleans()),
        **resources,
    )


hosts = st.builds(
    lambda cpus, memory_mb, capacity, profile: (
        host("box", cpus, memory_mb, capacity=capacity) | profile
    ),
    st.integers(3, 96),
    st.integers(5000, 400_000),
    st.integers(0, 40),
    st.sampled_from([{}, standard(1.5, 4096), standard(2), standard(minimum={"cpus": 1})]),
)


@settings(max_examples=200)
@given(hosts, pools())
def test_room_is_what_filling_the_host_takes_and_limits_add_up_to_the_charge(a_host, a_pool):
    found = fit(a_host, a_pool)
    shape, left, placed = found.kind.shape, found.kind.shape.allocatable, 0
    asked = a_pool["resources"]
    while (
        isinstance(found.offer, Offer) and placed < shape.slots and covers(left, found.offer.least)
    ):
        charge = reduced_to(found.offer, left)
        allocation = allocate(found.appetite, shape, found.offer, charge)
        assert allocation.given == Limits(*charge)
        pair = a_pool["docker_mode"] == "dind"
        for limits in (allocation.runner, allocation.sidecar)[: 1 + pair]:
            assert limits.cpus >= max(25, asked["min_cpus"] * 100, shape.minimum.cpus)
            assert limits.memory_mb >= max(512, asked["min_memory_mb"])
            assert limits.cpus <= (asked["cpus"] * 100 or limits.cpus)
            assert limits.memory_mb <= (asked["memory_mb"] or limits.memory_mb)
        left, placed = Size(left.cpus - charge.cpus, left.memory_mb - charge.memory_mb), placed + 1
    assert min(left) >= 0
    assert found.room == placed
    assert (found.excluded is None) == (placed > 0)
