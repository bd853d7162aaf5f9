import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.model.route import Route, RouteState, Spill
from actors.route.variable import is_overridden, merged, position

DAY = 86400.0


def stands(name="linux", members=("a", "b"), current="a", **state):
    route = Route(id=name, name=name, members=members)
    return position(route, RouteState(id=name, current=current, **state))


SPILLED = stands(current="b", spill=Spill(origin="a", target="b", since=DAY, running=7))
RECORD = {"from": "a", "to": "b", "since": "1970-01-02T00:00:00Z", "running": 7}


def test_routes_share_one_flat_object():
    others = (
        stands("arm", ("x", "y"), "y", dead={"x": 2 * DAY}),
        stands("z", ("x", "a"), dead={"x": DAY}),
    )
    assert json.loads(merged(None, [SPILLED, *others])) == {
        "linux": "b",
        "arm": "y",
        "z": "a",
        "_spill": {"linux": RECORD},
        "_dead": {"x": "1970-01-02T00:00:00Z"},
    }


def test_what_no_route_owns_is_kept_and_what_one_does_is_cleared():
    theirs = {"mac": ["m", 1], "_note": None, "_spill": {"mac": "odd"}, "_dead": {"m": 1}}
    found = theirs | {
        "LINUX": 5,
        "_spill": {"mac": "odd", "linux": RECORD},
        "_dead": {"m": 1, "A": 1},
    }
    assert json.loads(merged(json.dumps(found), [stands()])) == theirs | {"linux": "a"}


@pytest.mark.parametrize(
    "nonsense",
    [
        "",
        "a",
        "[1]",
        "null",
        "{",
        '{"x": NaN}',
        '{"x": 1e999}',
        '{"_spill": 3, "_dead": []}',
        '{"linux": "b", "_spill": {"linux": {"from": "a"}}}',
        pytest.param("[" * 40_000, id="deep"),
    ],
)
def test_nonsense_is_written_again(nonsense):
    assert json.loads(merged(nonsense, [SPILLED])) == {"linux": "b", "_spill": {"linux": RECORD}}


def test_the_same_thing_in_other_words_is_left_as_it_is():
    text = '{\n  "z": "é",\n  "linux": "a", "_spill": {}\n}'
    assert merged(text, [stands()]) == text


@pytest.mark.parametrize(
    ("held", "overridden"), [(None, False), (" ", False), ("B", False), ("old", False), ("c", True)]
)
def test_a_mirror_is_someone_elses_while_it_names_no_member(held, overridden):
    assert is_overridden(held, stands(dropped="old")) == overridden


KEYS = st.sampled_from(["linux", "Linux", "_spill", "_dead", "a", "mac"])
TREES = st.recursive(
    st.none() | st.text(max_size=3), lambda it: st.dictionaries(KEYS, it), max_leaves=6
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(TREES, st.sampled_from([SPILLED, stands(), stands(dead={"a": DAY})]))
def test_one_write_is_enough_whatever_was_there(tree, standing):
    text = merged(json.dumps(tree), [standing])
    assert json.loads(text)["linux"] == standing.current
    assert merged(text, [standing]) == text
