import pytest

from actors.config import installations, pools, routes
from actors.config.export import export
from actors.config.fleet_file import apply
from actors.model.errors import Conflict, Invalid, Refused
from actors.model.route import RouteSpec, runs_on
from tests.actors.config.drafts import audited, file_of, fleet, later, pool

LINUX = {"name": "linux", "members": ["a", "b"]}


def install(draft, target):
    return installations.add(draft, {"target": target, "token": "t", "webhook_secret": "s"})


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"members": ["a", "b", "A"]}, "members: 'A' repeats"),
        ({"members": []}, "members: needs at least one"),
        ({"name": "_spill"}, "name: cannot start with _"),
        ({"name": "LINUX"}, "already a route named linux"),
        ({"variable": "github_x"}, "variable: must be letters"),
        ({"variable": ""}, "variable: cannot be empty"),
        ({"mirror": "runner_pools"}, "mirror: must be another variable"),
        ({"mirror": "linux"}, "mirror: route linux writes"),
        ({"variable": "LINUX"}, "variable: is the mirror of route linux"),
        ({"repository": "other/app"}, "repository: is not in acme"),
        ({"repository": "acme/.."}, "repository: must be a repository"),
        ({"member_cpus": {"aa": 4}}, "did you mean 'a'"),
        ({"spill_waited": 0}, "spill_waited"),
        ({"dead_after": "0s"}, "dead_after: must be longer than 0"),
        ({"return_after": 30}, "'30s' or '30m'"),
    ],
)
def test_a_bad_route_is_refused_with_its_cause(fields, words):
    draft = fleet(routes=[LINUX | {"mirror": "LINUX"}])
    with pytest.raises(Refused, match=words):
        routes.create(draft, LINUX | {"name": "other"} | fields)


def test_the_pools_of_a_route_decide_its_installation_and_must_share_one():
    draft = fleet(pools=[pool("a")])
    other = install(draft, "other")
    pools.create(draft, pool("b", installation="other"))
    assert routes.create(draft, {"name": "x", "members": ["vendor", "b"]}).installation == other.id
    for fields in (LINUX, {"name": "y", "members": ["b"], "installation": "acme"}):
        with pytest.raises(Invalid, match="different installations"):
            routes.create(draft, fields)


def test_a_variable_has_one_installation_to_write_it():
    draft = fleet(routes=[LINUX | {"repository": "acme/app"}])
    install(draft, "acme/app")
    with pytest.raises(Invalid, match="through another installation"):
        routes.create(draft, LINUX | {"name": "other", "installation": "acme/app"})


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"routes": [LINUX | {"members": ["a", "a"]}]}, r"routes\[linux\].members: 'a' repeats"),
        ({"routes": [LINUX, LINUX]}, "'linux' is there twice"),
        ({"routes": [LINUX | {"name": it, "mirror": "M"} for it in "xy"]}, r"routes\[y\].mirror"),
        (
            {"routes": [LINUX], "pools": [pool(it, installation=f"org-{it}") for it in "ab"]},
            r"routes\[linux\].members: its pools belong to different installations",
        ),
    ],
)
def test_a_file_with_a_bad_route_is_no_fleet_file(tables, words):
    with pytest.raises(Invalid, match=words):
        file_of(**tables)


def test_apply_and_export_agree_and_a_pin_outlives_them():
    draft, file = fleet(), file_of(routes=[LINUX | {"return_after": "1h"}])
    (step,) = apply(draft, file).steps
    assert (step.action, step.kind, step.changes["members"]) == (
        "create",
        "route",
        [[], ["a", "b"]],
    )
    routes.pin(draft, "linux", "b")
    tables = export(draft.snapshot)
    assert tables["routes"] == [LINUX | {"return_after": "1h", "installation": "acme"}]
    assert not apply(draft, file_of(**tables)).steps
    (step,) = apply(draft, file_of(routes=[LINUX])).steps
    assert (step.changes, draft.snapshot.route("linux").pinned) == (
        {"return_after": ["1h", "30m"]},
        "b",
    )
    assert "--prune deletes it" in apply(draft, file_of()).notes[0]
    assert apply(draft, file_of(), prune=True).steps[0].action == "delete"


def test_each_change_is_audited_and_no_change_is_not():
    draft = later(fleet())
    routes.create(draft, LINUX)
    for _ in range(2):
        routes.edit(draft, "linux", {"rescue": True})
        routes.pin(draft, "linux", "b")
    with pytest.raises(Conflict, match="unpin it first"):
        routes.edit(draft, "linux", {"members": ["a"]})
    with pytest.raises(Conflict, match="still has routes"):
        installations.delete(draft, "acme")
    routes.unpin(draft, "linux"), routes.unpin(draft, "linux"), routes.delete(draft, "linux")
    assert audited(draft) == [f"route.{it}" for it in ("create", "edit", "pin", "unpin", "delete")]


@pytest.mark.parametrize(("name", "key"), [("linux-x64", ".linux-x64"), ("it's 4", "['it''s 4']")])
def test_the_expression_for_a_workflow_quotes_a_name_that_needs_it(name, key):
    expression = runs_on(RouteSpec(name=name, members=("a",)))
    assert expression == "${{ fromJSON(vars.RUNNER_POOLS)" + key + " }}"
