from dataclasses import replace

import pytest

from actors.config import installations, pools
from actors.model.job import Job
from actors.model.views import Board, InstallationStatus, PoolStatus, Refusal, StartFailures
from actors.problems.waiting import why_waiting
from tests.actors.config.drafts import NOW, fleet, pool


def why(job=None, on_pool=None, **tables):
    draft = fleet(pools=[pool(**on_pool or {}), pool("off", enabled=False)])
    installations.add(draft, {"target": "other", "token": "t", "webhook_secret": "s"})
    pools.create(draft, pool("theirs", installation="other"))
    ci = draft.snapshot.pool("ci")
    ids = {"installations": ci.installation}
    board = Board(**{key: {ids.get(key, ci.id): it} for key, it in tables.items()})
    queued = Job(
        *(1, ci.installation, 1, "Acme/App", "ci", "test", ("ci",), False, "", "queued", NOW - 20),
        pool_id=ci.id,
    )
    return why_waiting(replace(queued, **job or {}), draft.snapshot, board, NOW)


@pytest.mark.parametrize(
    ("cause", "labels", "words"),
    [
        ("no_pool", ("gpu",), "[gpu] in Acme/App, and no enabled pool carries"),
        ("no_pool", ("self-hosted", "OFF"), "pool off has those labels but is disabled"),
        ("other_installation", ("theirs",), "pool theirs has those labels but belongs to another"),
        ("uncovered", ("ci",), "no installation covers the repository"),
        ("public", ("ci",), "allow_public"),
    ],
)
def test_a_job_with_no_pool_is_told_which_kind_of_mistake_it_is(cause, labels, words):
    assert words in why({"pool_id": None, "unmatched": cause, "labels": labels})


def test_a_job_that_is_not_queued_is_no_demand():
    assert "GitHub is holding it" in why({"status": "waiting"})
    assert why({"status": "in_progress"}) == "it is not waiting: it is in progress"


def test_a_full_fleet_is_told_from_a_misconfigured_one():
    full = why(refusals=Refusal("docker", (("cordoned", 1), ("at_capacity", 2))))
    assert full.startswith("no host can take a new docker runner (1 cordoned, 2 at capacity); the")
    assert "fleet is full" in full
    stuck = why(refusals=Refusal("docker", (("selector", 2), ("too_small", 1))))
    assert "no finishing job will clear this: lower the pool's size" in stuck


def test_a_backoff_names_its_cause_and_its_end():
    failures = StartFailures(3, "No such image", NOW - 30, NOW + 10)
    assert why(pools=PoolStatus(failures=failures)) == (
        "pool ci is backing off: the last 3 runners failed to start, most recently 30s ago "
        "(No such image); trying again in 10s"
    )


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"on_pool": {"scale_up_delay": "1m"}}, "in 40s, once its scale_up_delay"),
        ({"on_pool": {"scale_up_delay": "20s"}}, "about to start"),
        ({"on_pool": {"enabled": False}}, "pool ci is disabled"),
        ({"pools": PoolStatus(at_maximum=True)}, "at its maximum of 4 runners"),
        ({"pools": PoolStatus(deferred={"acme/app": 1})}, "repository_scale_up_limit"),
        ({"pools": PoolStatus(deferred={"acme/else": 1})}, "about to start"),
        ({"pools": PoolStatus(desired=1), "yielded": NOW - 1}, "deferred for fairness"),
        ({"pools": PoolStatus(desired=1), "yielded": NOW - 60}, "about to start"),
        ({"installations": InstallationStatus("Bad credentials")}, "Bad credentials"),
        ({"installations": InstallationStatus(limited_until=NOW + 90)}, "for 1m30s more"),
        ({"installations": InstallationStatus(limited_until=NOW)}, "about to start"),
        ({"pools": PoolStatus({"provisioning": 1, "registering": 1})}, "2 runners are starting"),
        ({"pools": PoolStatus({"idle": 1})}, "has not handed it the job"),
    ],
)
def test_a_queued_job_is_told_what_holds_it(state, words):
    assert words in why(**state)


def test_runners_stuck_at_github_explain_a_pool_that_looks_full():
    trouble = InstallationStatus("502")
    assert "502" in why(
        installations=trouble, pools=PoolStatus({"provisioning": 4}, at_maximum=True)
    )
    assert "maximum" in why(installations=trouble, pools=PoolStatus({"busy": 4}, at_maximum=True))
