"""The Update button's states and refusals, and the rollout."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.config import hosts, settings, updates
from actors.config.draft import Draft
from actors.model.errors import Conflict
from actors.model.host import Machine
from actors.model.snapshot import Snapshot
from actors.model.update import Updater, is_behind, release_of
from actors.model.views import Board, HostStatus
from actors.problems import find_problems

CANNOT = "update.host_cannot_update"


def fleet(mode="manual", release="1.10"):
    draft = Draft(Snapshot(release=release), Board(), 1000.0, Random(0))
    settings.change(draft, {"updates.mode": mode})
    return draft


def add(draft, name="a", version="1.9", means="helper", health="healthy", embedded=False):
    host = hosts.new_host(draft, {"name": name}, Machine(version=version), embedded)
    draft.put(host.model_copy(update={"updater": means and Updater(means=means)}))
    draft.board.hosts[host.id] = HostStatus(0.0, health)


def states(draft):
    list(updates.keep(draft))
    found = draft.snapshot.hosts.values()
    return [updates.standing(it, draft.snapshot, draft.board, draft.now).state for it in found]


def reports(draft, name, version):
    hosts.measured(draft, draft.snapshot.host(name).id, Machine(version=version))


def gives_up(draft, name):
    host = draft.snapshot.host(name)
    failed = Updater(means="helper", failed=host.update_attempt.id, error="no room")
    updates.heard(draft, host.id, failed)


def codes(draft):
    return {it.code for it in find_problems(draft.snapshot, draft.board, draft.now)}


@pytest.mark.parametrize(
    ("controller", "host", "state", "words", "refusal"),
    [
        ({}, {"version": "1.10.0"}, "current", "controller's release", CANNOT),
        ({}, {"embedded": True}, "embedded", "with the controller", CANNOT),
        ({"mode": "off"}, {}, "off", "updates.mode", "update.mode_off"),
        ({"release": "2.0.dev1"}, {}, "guidance", "no release", "update.not_a_release"),
        ({}, {"version": "2"}, "guidance", "newer", CANNOT),
        ({}, {"version": "1.9+mine"}, "unavailable", "cannot be ordered", CANNOT),
        ({}, {"means": "no_helper"}, "unavailable", "helper install", CANNOT),
        ({}, {"means": None}, "unavailable", "does not offer", CANNOT),
        ({}, {"means": "not_linux"}, "by_command", "not Linux", CANNOT),
        ({}, {"means": "no_systemd"}, "by_command", "systemd", CANNOT),
        ({}, {"means": "container"}, "by_command", "container", CANNOT),
        ({}, {"health": "incompatible", "version": "1.10"}, "by_command", "protocol", CANNOT),
    ],
)
def test_a_host_that_cannot_be_updated_says_why(controller, host, state, words, refusal):
    add(draft := fleet(**controller), **host)
    stands = updates.standing(draft.snapshot.host("a"), draft.snapshot, draft.board, draft.now)
    assert stands.state == state and words in stands.sentence
    with pytest.raises(Conflict) as refused:
        updates.request(draft, "a")
    assert refused.value.code == refusal


def test_it_is_updating_until_the_host_reports_the_release():
    add(draft := fleet())
    assert states(draft) == ["available"] and "host.version_behind" in codes(draft)
    updates.request(draft, "a")
    assert states(draft) == ["updating"]
    with pytest.raises(Conflict) as refused:
        updates.request(draft, "a")
    assert refused.value.code == "update.in_progress"
    reports(draft, "a", "1.10")
    assert states(draft) == ["updated"] and "host.version_behind" not in codes(draft)
    draft.now += updates.DONE_SHOWN
    assert states(draft) == ["current"]


def test_one_that_nothing_answers_fails_after_90_minutes_and_can_be_tried_again():
    add(draft := fleet())
    updates.request(draft, "a")
    assert list(updates.keep(draft)) == [draft.now + 90 * 60]
    draft.now += 90 * 60
    assert states(draft) == ["failed"] and "host.update_failed" in codes(draft)
    updates.request(draft, "a")
    assert states(draft) == ["updating"] and "host.update_failed" not in codes(draft)


def test_a_rollback_after_the_new_agent_has_reported_is_still_a_failure():
    add(draft := fleet())
    updates.request(draft, "a")
    reports(draft, "a", "1.10")
    assert states(draft) == ["updated"]
    reports(draft, "a", "1.9")
    gives_up(draft, "a")
    assert states(draft) == ["failed"]


def test_auto_takes_one_healthy_host_at_a_time_and_a_failure_halts_it():
    draft = fleet("auto")
    add(draft, "a", health="unhealthy")
    for name in "bcd":
        add(draft, name)
    assert states(draft) == states(draft) == ["available", "updating", "available", "available"]
    reports(draft, "b", "1.10")
    assert states(draft) == ["available", "updated", "updating", "available"]
    gives_up(draft, "c")
    assert states(draft) == states(draft) == ["available", "updated", "failed", "available"]
    reports(draft, "c", "1.10")  # By command.
    assert states(draft) == ["available", "updated", "current", "updating"]


@given(*[st.tuples(*[st.integers(0, 11)] * 3)] * 2)
def test_releases_are_ordered_by_their_numbers(a, b):
    one, other = (".".join(map(str, it)) for it in (a, b))
    assert is_behind(one, other) == (a < b)
    assert release_of(f"{one}.0") == release_of(one) and not release_of(f"{one}rc1")
