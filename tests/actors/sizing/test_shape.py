import pytest

from actors.model.host import Machine
from actors.model.settings import Settings
from actors.sizing.classes import class_holding, fallbacks, measured_class
from actors.sizing.recommendation import largest_ask, recommend
from actors.sizing.shape import (
    UNBOUNDED,
    Size,
    reserve_of,
    score_of,
    shape_of,
    spare_disk,
    throttled_slots,
)
from tests.actors.config.drafts import MIXED_HOSTS, fleet, host, joined, pool, sized, standard

GB = 1024


@pytest.mark.parametrize(
    ("a_host", "reserve"),
    [
        (host(cpus=2, memory_mb=4 * GB), (50, 512, 2048)),
        (host(cpus=8, memory_mb=16 * GB), (50, 819, 2048)),
        (host(cpus=64, memory_mb=256 * GB), (320, 8192, 2048)),
        (host(embedded=True), (150, 1843, 2048)),
        (host(reserve_cpus=2, reserve_memory_mb=4096, reserve_disk_mb=9000), (200, 4096, 9000)),
        (host(embedded=True, reserve_cpus=1, reserve_memory_mb=1024), (150, 1843, 2048)),
        (host(embedded=True, reserve_cpus=2, reserve_memory_mb=2048), (200, 2048, 2048)),
    ],
)
def test_a_reserve_is_its_floor_unless_the_operator_holds_back_more(a_host, reserve):
    assert reserve_of(joined(a_host)) == reserve


@pytest.mark.parametrize(
    ("a_host", "share"),
    [
        (host(capacity=4), (187, 3891)),
        (host(capacity=4, embedded=True), (162, 3635)),
        (host(cpus=16, memory_mb=0, capacity=4), (380, 0)),
        (host(cpus=32, memory_mb=0, capacity=4), (760, 0)),
        (host(cpus=3, reserve_cpus=1, memory_mb=0, capacity=3), (66, 0)),
        (host(cpus=0, memory_mb=32 * GB, reserve_memory_mb=2 * GB, capacity=6), (0, 5 * GB)),
        (host(cpus=12, memory_mb=0, capacity=8), (142, 0)),
    ],
)
def test_a_share_is_the_allocatable_machine_over_its_slots_floored(a_host, share):
    assert shape_of(joined(a_host)).share == share


def test_the_mixed_fleet_has_seven_slots():
    big, small, twin = map(shape_of, fleet(MIXED_HOSTS).snapshot.hosts.values())
    figures = [(it.allocatable, it.slots, it.limited_by, it.share, it.score) for it in (big, small)]
    assert figures == [
        ((1140, 31130), 3, "cpu", (380, 10376), 16),
        ((350, 15565), 2, "cpu", (175, 7782), 6),
    ]
    assert twin == small


@pytest.mark.parametrize(
    ("a_host", "slots"),
    [
        (host(capacity=2, **standard(0.9)), (2, "capacity")),
        (host(capacity=8, **standard(1, 4096)), (3, "memory")),
        (host(capacity=3, **standard(memory_mb=4096)), (3, "memory")),
        (host(capacity=0, **standard(1)), (0, "capacity")),
        (host(cpus=0, memory_mb=0, capacity=8, **standard(64)), (8, "capacity")),
    ],
)
def test_slots_follow_the_standard_under_the_capacity(a_host, slots):
    shape = shape_of(joined(a_host))
    assert (shape.slots, shape.limited_by) == slots


@pytest.mark.parametrize(
    ("slots", "ladder"), [(4, [4, 3, 2, 1]), (2, [2, 1, 1, 1]), (1, [1] * 4), (0, [0] * 4)]
)
def test_a_throttle_never_takes_the_last_slot(slots, ladder):
    assert [throttled_slots(slots, rung) for rung in range(4)] == ladder


def test_a_score_counts_only_the_axes_that_are_reported():
    plain = Machine(cpus=8, memory_mb=16 * GB, disk_total_mb=0)
    rest = {"cpu_mhz": 3600, "memory_mts": 4800, "disk_total_mb": 512 * GB, "disk_kind": "ssd"}
    assert score_of(plain) == 10
    assert score_of(plain.model_copy(update=rest)) == 40
    assert score_of(plain.model_copy(update=rest | {"disk_kind": "hdd"})) == 30
    assert score_of(Machine()) == 0
    assert score_of(Machine(cpus=8, disk_total_mb=0)) == 13  # 12.5, and halves go up.
    assert score_of(Machine(cpus=512, memory_mb=4096 * GB, disk_total_mb=0)) == 100


@pytest.mark.parametrize("pin", [0, 90])
def test_a_pin_outranks_the_machine(pin):
    assert shape_of(joined(host(priority={"override": pin}))).score == pin


def test_spare_disk_is_what_is_free_now_above_the_reserve():
    box = joined(host(machine={"disk_free_mb": 5000}))
    assert [spare_disk(box, it) for it in (None, 3000, 2048, 0)] == [2952, 952, 0, 0]
    assert spare_disk(joined(host(machine={"disk_total_mb": 0}))) == UNBOUNDED


@pytest.mark.parametrize(
    ("a_host", "advice"),
    [
        (host(cpus=8, memory_mb=16 * GB), (3, 1, 1638, 51200, "cpu")),
        (host(cpus=16, memory_mb=16 * GB), (3, 1, 1638, 51200, "memory")),
        (host(cpus=17, memory_mb=128 * GB), (7, 2, 8192, 51200, "cpu")),
        (host("box", 64, 256 * GB, {"disk_total_mb": 50 * GB}), (4, 4, 8192, 5120, "disk")),
        (host("box", 64, 256 * GB, {"disk_total_mb": 4096 * GB}), (30, 4, 8192, 65536, "cpu")),
        (host("box", 1, 1024, {"disk_total_mb": 2048}), (1, 0, 0, 0, "cpu")),
        (host(cpus=9, memory_mb=64 * GB, embedded=True), (3, 1, 6553, 51200, "cpu")),
        (host(cpus=0), None),
    ],
)
def test_the_recommendation_is_the_smallest_of_three_counts(a_host, advice):
    assert recommend(joined(a_host), Size(200, 4096)) == advice


def test_a_runner_asks_for_the_largest_enabled_size_and_a_pair_for_double():
    def ask(*pools):
        return largest_ask(fleet(pools=pools).snapshot.pools.values(), Settings())

    assert ask(pool(), pool("off", enabled=False, **sized(9, 9000))) == (200, 4096)
    assert ask(pool(**sized(1, 8192)), pool("b", **sized(1.5, 1024))) == (150, 8192)
    assert ask(pool(docker_mode="dind", **sized(3, 4096))) == (600, 8192)


@pytest.mark.parametrize(
    ("cpus", "memory_mb", "size_class"),
    [
        (4, 16 * GB, "small"),
        (4.5, 128 * GB, "small"),
        (4.51, 128 * GB, "medium"),
        (12, 32 * GB, "medium"),
        (32, 16 * GB, "small"),
        (32, 48 * GB, "medium"),
        (32, 128 * GB, "large"),
        (0, 0, None),
    ],
)
def test_a_host_takes_the_lower_of_its_two_classes(cpus, memory_mb, size_class):
    assert measured_class(joined(host("box", cpus, memory_mb)), Settings()) == size_class


def test_a_job_goes_to_the_smallest_class_that_holds_it_then_larger_then_smaller():
    classes = [class_holding(it, Settings()) for it in (2048, 2049, 4097, 99999)]
    assert classes == ["small", "medium", "large", "large"]
    assert fallbacks("medium") == ("medium", "large", "small")
    assert fallbacks("large") == ("large", "medium", "small")
