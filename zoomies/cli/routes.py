"""`zoomies routes`, but for `create` and `edit`, whose flags come from the model."""

from typing import Annotated, Any

import typer

from actors.model.errors import Refused
from zoomies.cli.client import at, connect
from zoomies.cli.main import group
from zoomies.cli.output import (
    AsJson,
    Columns,
    ago,
    plain,
    print_json,
    print_listing,
    print_outcome,
    print_problems,
    print_record,
    print_table,
    say,
)
from zoomies.cli.spills import COST

app = group("Move work off a backed-up or dead runner size.")
RouteName = Annotated[str, typer.Argument(help="A route's name or id.")]
COLUMNS: Columns = {
    "name": "name",
    "state": "state",
    "current": "current",
    "queued/running/waited": lambda route: "  ".join(
        f"{it['label']} {it['queued']}/{it['running']}/{it['waited']}" for it in route["load"]
    ),
    "next": "outlook",
}
MEMBERS: Columns = {
    "member": "label",
    "state": lambda it: "dead" if it["dead_since"] else "current" if it["current"] else "live",
    "pool": "pool",
    "queued": "queued",
    "running": "running",
    "waited": "waited",
    "oldest wait": lambda it: ago(it["oldest_queued_at"]),
}
SPILLS: Columns = {
    "spilled": lambda it: f"{ago(it['since'])} ago",
    "from": "origin",
    "to": "target",
    "ended": "ending",
    **COST,
}
VERDICTS = {
    "ok": "holds what it should",
    "differs": "differs",
    "written": "was wrong, and has been written",
    "overridden": "was set by hand to a value that is no member, and is left alone",
    "failed": "could not be kept",
}
SHOWN_APART = ("load", "outlook", "spill", "past_spills", "variables", "problems")


@app.command("list")
def list_routes(as_json: AsJson = False) -> None:
    """List the routes, with each member's load."""
    with connect() as api:
        routes = api.items("/routes")
    print_listing(routes, COLUMNS, as_json, "No routes. Make one with `zoomies routes create`.")


@app.command()
def get(route: RouteName, as_json: AsJson = False) -> None:
    """Show a route: its load, what would move it, and what its spills cost."""
    with connect() as api:
        found = api.get(at("routes", route))
    if as_json:
        return print_json(found)
    print_record({key: it for key, it in found.items() if key not in SHOWN_APART})
    say()
    print_table(found["load"], MEMBERS)
    say(f"\n{found['outlook']}")
    if spills := [*filter(None, [found["spill"]]), *found["past_spills"]]:
        say()
        print_table(spills, SPILLS)
    return print_problems(found["problems"])


@app.command()
def delete(route: RouteName, as_json: AsJson = False) -> None:
    """Delete a route. Its variables keep their last values, since workflows may read them."""
    with connect() as api:
        api.delete(at("routes", route))
    sentence = f"Deleted route {route}. Its variables keep their last values."
    print_outcome({"deleted": True}, as_json, sentence)


@app.command()
def pin(
    route: RouteName,
    member: Annotated[str, typer.Argument(help="One of its members.")],
    as_json: AsJson = False,
) -> None:
    """Hold a route on one member, whatever the load."""
    with connect() as api:
        found = api.post(at("routes", route, "pin"), {"member": member})
    print_outcome(found, as_json, f"Pinned route {found['name']} to {found['pinned']}.")


@app.command()
def unpin(route: RouteName, as_json: AsJson = False) -> None:
    """Let a route follow the load again."""
    with connect() as api:
        found = api.post(at("routes", route, "unpin"))
    print_outcome(found, as_json, f"Route {found['name']} follows the load again.")


@app.command()
def check(
    route: Annotated[str | None, typer.Argument(help="A route. Left out, all of them.")] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Write those that differ.")] = False,
    as_json: AsJson = False,
) -> None:
    """Compare the variables on GitHub with what they should hold. Exits with 1 if not all do."""
    with connect() as api:
        found = api.post("/routes/check", route=route, repair=repair)
    if as_json:
        print_json(found)
    else:
        for variable in found["variables"]:
            _print_variable(variable)
        print_problems(found["problems"])
        if not found["variables"]:
            say("No routes.")
    if not found["ok"]:
        differs = any(it["verdict"] == "differs" for it in found["variables"])
        fix = "`zoomies routes check --repair` writes them now" if differs else "see the causes"
        raise Refused("route.check", f"the routes or their variables are not in order: {fix}")


def _print_variable(it: dict[str, Any]) -> None:
    place = f" of {it['repository']}" if it["repository"] else ""
    say(f"{it['variable']}{place} {VERDICTS[it['verdict']]}")
    if it["verdict"] == "failed":
        say(f"  {plain(it['error'])}")
    elif it["verdict"] != "ok":
        say(f"  found:    {'(not set)' if it['holds'] is None else plain(it['holds'])}")
        say(f"  expected: {plain(it['should_hold'])}")
