import pytest

from tests.faults.chaos import complaint, run_seed


@pytest.mark.parametrize("seed", range(200))
def test_a_random_fleet_keeps_every_invariant_under_random_faults(seed):
    outcome = run_seed(seed)
    assert not outcome.violations, complaint(seed, outcome)


@pytest.mark.parametrize("seed", [3573, 4025, 4103, 4983, 5779])
def test_what_github_decides_of_a_scale_sets_jobs_is_no_violation(seed):
    outcome = run_seed(seed)
    assert not outcome.violations, complaint(seed, outcome)
