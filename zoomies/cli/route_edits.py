"""`zoomies routes create` and `zoomies routes edit`."""

from typing import Any

from actors.model.errors import Invalid
from actors.model.route import RouteSpec
from zoomies.cli.client import at, connect
from zoomies.cli.flags import Flags
from zoomies.cli.output import AsJson, print_json, print_problems, say
from zoomies.cli.routes import RouteName

FLAGS = Flags(RouteSpec, {})


@FLAGS
def create(*, as_json: AsJson = False, **typed: Any) -> None:
    """Create a route. Only --name and --members are needed."""
    fields = FLAGS.fields(typed)
    with connect() as api:
        _report(api.post("/routes", fields), "Created", as_json)


@FLAGS
def edit(route: RouteName, *, as_json: AsJson = False, **typed: Any) -> None:
    """Change a route. A value of '' gives a field its default, and a list is replaced."""
    if not (patch := FLAGS.fields(typed)):
        raise Invalid("nothing to change: see `zoomies routes edit --help` for the flags")
    with connect() as api:
        _report(api.patch(at("routes", route), patch), "Changed", as_json)


def _report(route: dict[str, Any], verb: str, as_json: bool) -> None:
    if as_json:
        return print_json(route)
    say(f"{verb} route {route['name']}. Jobs reach it with runs-on: {route['runs_on']}")
    say("Run `zoomies routes check` before a workflow depends on it.")
    return print_problems(route["problems"])
