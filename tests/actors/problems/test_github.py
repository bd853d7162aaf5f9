import pytest

from actors.model.views import Board, InstallationStatus
from actors.problems import github
from tests.actors.config.drafts import NOW, fleet, pool

SNAPSHOT = fleet(pools=[pool()]).snapshot
POOL = next(iter(SNAPSHOT.pools))
CASES = [
    ("installation.permissions_missing", {"missing": ("actions: read",)}, "lacks actions: read"),
    ("installation.rate_limited", {"limited_until": NOW + 480}, "in 8m"),
    ("installation.polling_stalled", {"sweeping_since": NOW - 900}, "taken 15m"),
    ("installation.impaired", {"warnings": {"reruns": "It said no."}}, "It said no."),
    ("pool.runner_group_unresolved", {"unresolved_groups": {POOL: "No gpu."}}, "No gpu."),
    ("pool.scale_set_failing", {"set_errors": {POOL: "It is taken."}}, "It is taken."),
]
GITHUB_CODES = {code for code, _, _ in CASES}


def found(**status):
    board = Board(installations=dict.fromkeys(SNAPSHOT.installations, InstallationStatus(**status)))
    return list(github.as_observed(SNAPSHOT, board, NOW))


@pytest.mark.parametrize(("code", "status", "words"), CASES)
def test_each_trouble_with_github_is_one_problem(code, status, words):
    (problem,) = found(**status)
    assert problem.code == code
    assert words in problem.message


def test_a_limit_that_has_passed_and_a_young_sweep_are_no_problem():
    assert not found(limited_until=NOW, sweeping_since=NOW - 899)
