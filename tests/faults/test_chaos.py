import pytest

from tests.faults.chaos import complaint, run_seed


@pytest.mark.parametrize("seed", range(200))
def test_a_random_fleet_keeps_every_invariant_under_random_faults(seed):
    outcome = run_seed(seed)
    assert not outcome.violations, complaint(seed, outcome)
