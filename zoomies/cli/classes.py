"""`zoomies auto-pools` and `zoomies size-pins`: what size classes give, and what steers them."""

from typing import Annotated

import typer

from zoomies.cli.client import at, connect
from zoomies.cli.main import group
from zoomies.cli.output import AsJson, Columns, print_listing, print_outcome

size_pins = group("Pin jobs to a size class.")
AUTOMATIC: Columns = {
    "name": "name",
    "exists": lambda it: bool(it["pool_id"]),
    "enabled": "enabled",
    "hosts": "hosts",
    "room": "room",
    "max": "max_runners",
    "labels": "labels",
    "blocked": "blocked",
}


def auto_pools(as_json: AsJson = False) -> None:
    """Show the pool that is kept, or would be, for each size class."""
    with connect() as api:
        pools = api.items("/auto-pools")
    empty = "No automatic pools. They need a host, and scheduler.auto_pools at shadow or on."
    print_listing(pools, AUTOMATIC, as_json, empty)


@size_pins.command("list")
def list_pins(as_json: AsJson = False) -> None:
    """List the pins."""
    with connect() as api:
        pins = api.items("/size-pins")
    columns = {it: it for it in ("id", "repository", "workflow", "job")} | {"class": "size_class"}
    print_listing(pins, columns, as_json, "No size pins.")


@size_pins.command("set")
def set_pin(
    repository: Annotated[str, typer.Argument(help="OWNER/REPO.")],
    size_class: Annotated[str, typer.Argument(help="small, medium or large.")],
    workflow: Annotated[str, typer.Option(help="Only this workflow's jobs.")] = "",
    job: Annotated[str, typer.Option(help="Only jobs of this name.")] = "",
    as_json: AsJson = False,
) -> None:
    """Send a repository's jobs to one class, whatever they used before."""
    fields = {"repository": repository, "workflow": workflow, "job": job, "size_class": size_class}
    with connect() as api:
        pin = api.post("/size-pins", fields)
    print_outcome(pin, as_json, f"Pinned to {size_class}, as {pin['id']}.")


@size_pins.command()
def delete(
    id: Annotated[str, typer.Argument(help="Its id, from the list.")], as_json: AsJson = False
) -> None:
    """Remove a pin."""
    with connect() as api:
        api.delete(at("size-pins", id))
    print_outcome({"deleted": True}, as_json, f"Deleted size pin {id}.")
