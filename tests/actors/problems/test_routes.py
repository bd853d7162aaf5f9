import pytest

from actors.config import installations, pools, routes, settings
from actors.model.route import Reading, RouteState, RouteStatus
from actors.model.views import Board
from actors.problems import find_problems
from tests.actors.config.drafts import NOW, fleet


def standing(unknown_since=None, **state):
    status = RouteStatus(RouteState(id="", current="b", **state), unknown_since=unknown_since)
    return lambda draft, route: draft.board.routes.update({route.id: status})


def read(verdict, **more):
    reading = Reading("LINUX", "", ("linux",), verdict, NOW, **more)
    return lambda draft, route: draft.board.variables.update({route.id: {"LINUX": reading}})


def pool_elsewhere(draft, route):
    installations.add(draft, {"target": "other", "token": "t", "webhook_secret": "s"})
    pools.create(draft, {"name": "b", "installation": "other"})


CASES = [
    ("route.all_dead", standing(dead={"a": 1, "b": 2}), "stays on b"),
    ("route.member_dead", standing(dead={"a": 1}), "queued on a and none started"),
    ("route.load_unknown", standing(NOW - 120), "For 2m"),
    (None, standing(NOW - 119), ""),
    ("route.variable_failed", read("failed", error="It needs `variables`."), "`variables`"),
    ("route.mirror_overridden", read("overridden", holds="mine"), "LINUX holds mine"),
    (None, read("written"), ""),
    ("route.installations_differ", pool_elsewhere, "gets no runner"),
    ("route.pinned", lambda draft, it: routes.pin(draft, it.id, "B"), "pinned to b"),
    (
        "route.rescue_without_pool",
        lambda draft, it: routes.edit(draft, it.id, {"rescue": True}),
        "turn rescue off",
    ),
    (
        "route.polling_off",
        lambda draft, it: settings.change(draft, {"github.poll_fallback": False}),
        "poll_fallback",
    ),
]
ROUTE_CODES = {code for code, _, _ in CASES if code}


@pytest.mark.parametrize(("code", "cause", "words"), CASES)
def test_a_route_has_the_problem_that_its_state_calls_for(code, cause, words):
    draft = fleet([], [])
    draft.board = Board()
    cause(draft, routes.create(draft, {"name": "linux", "members": ["a", "b"]}))
    found = [it for it in find_problems(draft.snapshot, draft.board, NOW) if it.subject == "linux"]
    assert [it.code for it in found] == ([code] if code else [])
    assert all(words in it.message for it in found)
