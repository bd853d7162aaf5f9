import pytest

from tests.faults.chaos import complaint, run_seed

# In these, what GitHub decides of a scale set's jobs could pass for a violation.
SCALE_SET_SEEDS = (3573, 4025, 4103, 4983, 5779)


@pytest.mark.parametrize("seed", [*range(200), *SCALE_SET_SEEDS])
def test_a_random_fleet_keeps_every_invariant_under_random_faults(seed):
    outcome = run_seed(seed)
    assert not outcome.violations, complaint(seed, outcome)
