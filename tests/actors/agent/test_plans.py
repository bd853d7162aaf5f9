import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.agent.account import limits_for
from actors.agent.cpu_plan import divide, share_out
from actors.agent.memory_plan import Lendable, lendable, loan_for
from actors.agent.meter import Meter
from actors.model.frames import Terms
from actors.model.ports.machine import ContainerUsage, Scratch
from actors.model.runner import Limits, Peaks

quick = settings(derandomize=True, max_examples=200, deadline=None)
amounts = st.integers(0, 20_000)
signed = st.integers(-2000, 20_000)


@quick
@given(signed, st.dictionaries(st.text("abcdef", max_size=2), signed, max_size=8))
def test_a_share_is_max_min_fair_and_within_what_there_is(spare, room):
    loans = share_out(spare, room)
    assert loans.keys() == room.keys()
    assert all(0 <= loans[id] <= max(room[id], 0) for id in room)
    assert sum(loans.values()) <= max(spare, 0)
    if short := [id for id in room if loans[id] < room[id]]:
        assert {loans[id] for id in short} == {max(loans.values())}
        assert spare - sum(loans.values()) < len(room)


@quick
@given(amounts, amounts, amounts)
def test_a_pair_divides_all_of_its_loan(loan, runner, sidecar):
    parts = divide(loan, (runner, sidecar))
    assert sum(parts) == loan and min(parts) >= 0


@quick
@given(amounts, amounts, st.floats(-1, 1), amounts, amounts)
def test_no_quota_is_below_half_and_no_memory_limit_falls(cpus, memory, factor, more, more_mb):
    limits = limits_for(Limits(cpus, memory), factor, Limits(more, more_mb))
    assert 2 * limits.cpus >= cpus and limits.memory_mb >= memory
    assert factor == 1 or limits.cpus <= cpus
    assert (bool(limits.cpus), bool(limits.memory_mb)) == (bool(cpus), bool(memory))


def test_lendable_memory_keeps_room_for_the_largest_idle_runner():
    terms = Terms(reserve_memory_mb=1638)
    assert lendable(32768, 10_000, terms, 3 * 6144, [2048, 6144]) == (4916, 10_000 - 3276)


@quick
@given(amounts, amounts, signed, signed, st.none() | signed)
def test_a_loan_of_memory_is_within_every_bound(use, limit, room, booked, measured):
    loan, outcome = loan_for(use, limit, room, Lendable(booked, measured))
    assert 0 <= loan <= max(min(room, booked, measured or 0), 0)
    assert (outcome == "raised") == (loan > 0)
    assert outcome != "healthy" or 3 * limit >= 4 * use


@pytest.mark.parametrize("seconds", [-1, math.nan, math.inf])
def test_a_counter_that_cannot_be_true_is_no_sample(seconds):
    meter = Meter()
    meter.read((ContainerUsage(0, 0, 10),), 0, 100)
    meter.read((ContainerUsage(seconds, 0, 999),), 1, 100)
    assert (meter.uses, meter.peaks) == ((), Peaks(None, 10))


def test_a_cpu_peak_is_never_above_the_quota():
    meter = Meter()
    for moment in (0, 1):
        meter.read((ContainerUsage(1.04 * moment, 0, 10),), moment, 100)
    assert meter.peaks.cpus == 100


def test_an_unmeasured_folder_is_never_taken_for_an_empty_one():
    meter = Meter()
    meter.read_folders(Scratch(unmeasured="the image has no df"))
    assert (meter.peaks, meter.unmeasured) == (Peaks(), "the image has no df")
    meter.read_folders(Scratch(work=0))
    assert (meter.peaks.work_mb, meter.unmeasured) == (0, "")
