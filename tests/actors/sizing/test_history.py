from hypothesis import given
from hypothesis import strategies as st

from actors.model.job import Job
from actors.model.runner import Allocation, Limits, Peaks
from actors.sizing.history import Run, requirement, run_of


def ran(memory_mb, cpus=100, granted=0, fault=None):
    job = Job(
        *(1, "ins", 1, "acme/app", "ci", "test", (), False, "", "completed", 0.0),
        peaks=Peaks(cpus, memory_mb),
        allocation=Allocation(runner=Limits(0, granted)),
        fault=fault,
    )
    return run_of(job)


def test_one_run_is_enough_and_only_memory_gets_a_margin():
    assert requirement([]) == (0, 0)
    assert requirement([ran(5000, cpus=187)]) == (187, 6016)


def test_a_killed_run_needed_half_as_much_again_as_it_had():
    assert requirement([ran(3072, fault="oom")]).memory_mb == 5568
    assert requirement([ran(900, granted=3072, fault="oom_sidecar")]).memory_mb == 5568
    assert requirement([ran(None, granted=3072, fault="oom")]).memory_mb == 5568


def test_an_unmeasured_run_says_nothing():
    assert ran(None) is None


def test_the_ninetieth_percentile_drops_outliers_but_never_a_kill():
    usual = [ran(1000)] * 18
    assert requirement([*usual, ran(9000, 800), ran(9000, 800)]) == (100, 1216)
    assert requirement([*usual[1:], *[ran(5000)] * 3]).memory_mb == 6016
    assert requirement([*usual, ran(1000), ran(3072, fault="oom")]).memory_mb == 5568


@given(st.lists(st.integers(1, 100_000), min_size=1, max_size=20))
def test_a_requirement_covers_nine_runs_in_ten(peaks):
    need = requirement([Run(0, 0, it, False) for it in peaks]).memory_mb
    assert need % 64 == 0
    assert 10 * sum(it * 6 <= need * 5 for it in peaks) >= 9 * len(peaks)
    assert need < max(peaks) * 1.2 + 64
