import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.model.route import Load, Route, RouteState, Spill
from actors.route.rule import decide, turning_points

NOW = 100_000.0
ROUTE = Route(id="route", name="linux", members=("a", "b", "c"))
HOME = RouteState(id="route", current="a")
IDLE = Load()
STUCK = Load(queued=1, waited=1, oldest_queued_at=NOW - 600)


def waited(count, running=100):
    return Load(count, running, count, NOW - 200 if count else None, NOW - 1)


def spilled(age=1800):
    spill = Spill(origin="a", target="b", since=NOW - age, running=100)
    return RouteState(id="route", current="b", spill=spill)


def dead(current="b", **ages):
    return RouteState(id="route", current=current, dead={k: NOW - it for k, it in ages.items()})


def after(state, a=IDLE, b=IDLE, c=IDLE, **fields):
    return decide(ROUTE.model_copy(update=fields), state, {"a": a, "b": b, "c": c}, NOW)


@pytest.mark.parametrize(
    ("load", "current"),
    [
        (STUCK, "b"),
        (STUCK._replace(oldest_queued_at=NOW - 599.9), "a"),
        (STUCK._replace(running=1), "a"),
        (STUCK._replace(started_at=NOW - 900), "b"),
        (STUCK._replace(started_at=NOW - 899.9), "a"),
        (IDLE, "a"),
    ],
)
def test_a_member_is_dead_when_a_job_is_stuck_and_it_runs_and_starts_nothing(load, current):
    state = after(HOME, load)
    assert (state.current, state.dead) == (current, {"a": NOW} if current == "b" else {})


def test_the_route_points_at_the_first_live_member_and_with_none_stays_put():
    assert after(HOME, STUCK, STUCK).current == "c"
    state = after(dead(a=60), STUCK, STUCK, STUCK)
    assert (state.current, state.dead) == ("b", {"a": NOW - 60, "b": NOW, "c": NOW})


@pytest.mark.parametrize(
    ("age", "load", "current"),
    [
        (60, STUCK._replace(started_at=NOW - 60), "a"),
        (60, STUCK._replace(started_at=NOW - 1000), "b"),
        (1800, IDLE, "a"),
        (1799.9, IDLE, "b"),
        (1800, STUCK, "b"),
        (1800, STUCK._replace(oldest_queued_at=NOW - 599.9), "a"),
    ],
)
def test_a_dead_member_revives_when_it_starts_a_job_or_has_long_been_clear(age, load, current):
    assert after(dead(a=age), load).current == current


@pytest.mark.parametrize(
    ("counts", "current"),
    [((25, 3, 0), "b"), ((24, 0, 0), "a"), ((25, 4, 3), "c"), ((25, 4, 4), "a"), ((0, 25, 0), "a")],
)
def test_a_backed_up_member_spills_to_the_first_later_one_with_room(counts, current):
    state = after(HOME, *map(waited, counts))
    spill = Spill(origin="a", target=current, since=NOW, running=100, wait_before=200)
    assert (state.current, state.spill) == (current, None if current == "a" else spill)


def test_a_spill_skips_the_dead_at_both_ends():
    assert after(HOME, waited(25), STUCK).spill.target == "c"
    spill = after(dead(a=60), IDLE, waited(25)).spill
    assert (spill.origin, spill.target) == ("b", "c")


@pytest.mark.parametrize(
    ("age", "origin", "current"),
    [
        (1800, Load(5, 70), "a"),
        (1799.9, Load(0, 0), "b"),
        (1800, Load(6, 70), "b"),
        (1800, Load(5, 71), "b"),
        (1800, Load(5, 70, 1), "b"),
    ],
)
def test_a_spill_returns_once_it_is_old_and_the_origin_has_drained(age, origin, current):
    state = after(spilled(age), origin)
    assert state.current == current
    assert [it.ending for it in state.past] == ["drained"] * (current == "a")


@pytest.mark.parametrize(
    ("origin", "target", "current"), [(24, 25, "a"), (24, 24, "b"), (25, 99, "b")]
)
def test_a_spill_returns_at_once_if_the_target_is_the_one_backed_up(origin, target, current):
    assert after(spilled(1), waited(origin), waited(target)).current == current


@pytest.mark.parametrize(
    ("loads", "ending", "current"),
    [
        ((STUCK, IDLE), "origin_dead", "b"),
        ((waited(24), STUCK), "target_dead", "a"),
        ((waited(25), STUCK), "target_dead", "c"),
        ((STUCK, STUCK, STUCK), "origin_dead", "b"),
    ],
)
def test_a_death_ends_the_spill_and_the_other_rules_decide(loads, ending, current):
    state = after(spilled(1), *loads)
    assert (state.past[-1].ending, state.current, bool(state.spill)) == (
        ending,
        current,
        current == "c",
    )


@pytest.mark.parametrize("state", [HOME, spilled(9999), dead(a=9999)])
def test_unknown_load_moves_nothing(state):
    assert decide(ROUTE, state, None, NOW) is state


def test_a_new_route_starts_on_its_first_member_before_any_load_is_known():
    assert decide(ROUTE, RouteState(id="route"), None, NOW) == HOME


def test_a_route_that_is_not_queue_aware_moves_only_off_the_dead():
    assert after(HOME, waited(999), queue_aware=False).current == "a"
    assert after(HOME, STUCK, queue_aware=False).current == "b"
    assert after(spilled(1), waited(999), queue_aware=False).current == "a"


@pytest.mark.parametrize(
    ("field", "state", "loads"),
    [
        ({"spill_waited": 24}, HOME, [waited(24)]),
        ({"target_waited": 4}, HOME, [waited(25), waited(4), waited(9)]),
        ({"return_after": 60}, spilled(60), []),
        ({"return_queued": 6}, spilled(), [Load(6)]),
        ({"return_running_percent": 71}, spilled(), [Load(0, 71)]),
        ({"dead_after": 60}, HOME, [Load(1, oldest_queued_at=NOW - 60)]),
        ({"dead_quiet": 60}, HOME, [STUCK._replace(started_at=NOW - 60)]),
        ({"revive_after": 60}, dead(a=60), []),
    ],
)
def test_a_route_can_override_each_number(field, state, loads):
    assert after(state, *loads).current == state.current != after(state, *loads, **field).current


def test_a_pin_wins_over_load_death_and_ignorance():
    assert after(spilled(1), c=STUCK, pinned="c").current == "c"
    state = decide(ROUTE.model_copy(update={"pinned": "a"}), spilled(1), None, NOW)
    assert (state.current, state.spill, state.past[-1].ending) == ("a", None, "pinned")


@pytest.mark.parametrize(("members", "current"), [(("a", "c"), "a"), (("b", "a"), "b")])
def test_an_edit_that_takes_a_spill_apart_ends_it(members, current):
    state = decide(ROUTE.model_copy(update={"members": members}), spilled(1), None, NOW)
    assert (state.current, state.spill, state.past[-1].ending) == (current, None, "edited")


@st.composite
def any_load(draw):
    late, young = draw(st.sampled_from([0, 0, 3, 4, 24, 25])), draw(st.sampled_from([0, 5, 6]))
    oldest = NOW - draw(st.integers(0, 700)) if late + young else None
    started = draw(st.none() | st.integers(1, 1000).map(lambda it: NOW - it))
    return Load(late + young, draw(st.sampled_from([0, 0, 70, 71])), late, oldest, started)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from([HOME, spilled(1), spilled(1700), dead(a=1700), dead("c", a=5, b=1900)]),
    st.fixed_dictionaries(dict.fromkeys("abc", any_load())),
)
def test_a_decision_stands_until_a_load_changes_or_a_turning_point_comes(state, loads):
    state = decide(ROUTE, state, loads, NOW)
    assert state.current not in state.dead or len(state.dead) == 3
    coming = [it for it in turning_points(ROUTE, state, loads) if it > NOW]
    for moment in (NOW, min(coming, default=NOW + 1e6) - 0.01):
        assert decide(ROUTE, state, loads, moment) is state
