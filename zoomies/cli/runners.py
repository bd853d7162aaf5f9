"""`zoomies runners`."""

from typing import Annotated, Any

import typer

from zoomies.cli.client import at, connect
from zoomies.cli.main import group
from zoomies.cli.output import (
    AsJson,
    Columns,
    Patience,
    ago,
    print_listing,
    print_outcome,
    print_record,
    size,
)

app = group("Look at runners, and retire them.")
RunnerName = Annotated[str, typer.Argument(help="A runner's name or id.")]


def _now(runner: dict[str, Any]) -> str:
    """How its limits differ from its size."""
    if not (elastic := runner["elastic"]):
        return ""
    notes = [f"{elastic['lent_memory_mb']} MB lent"] if elastic["lent_memory_mb"] else []
    if elastic["cpu_state"] in ("boosted", "throttled"):
        notes.insert(0, f"{elastic['cpu_state']} to {elastic['cpus']:g} CPU")
    return ", ".join(notes)


COLUMNS: Columns = {
    "name": "name",
    "state": "state",
    "pool": "pool",
    "host": "host",
    "size": lambda it: size(it["allocated_cpus"], it["allocated_memory_mb"]) or "no limit",
    "from": "allocation_source",
    "now": _now,
    "job": "job_id",
    "age": lambda it: ago(it["created_at"]),
    "reason": "reason",
}


@app.command("list")
def list_runners(
    state: Annotated[str, typer.Option(help="live, all, or one state such as failed.")] = "live",
    pool: Annotated[str | None, typer.Option(help="Only this pool's.")] = None,
    host: Annotated[str | None, typer.Option(help="Only those on this host.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the newest so many.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the live runners, newest first."""
    with connect() as api:
        runners = api.items("/runners", limit, state=state, pool=pool, host=host)
    print_listing(runners, COLUMNS, as_json, "No runners.")


@app.command()
def get(runner: RunnerName, as_json: AsJson = False) -> None:
    """Show a runner, and what it was given."""
    with connect() as api:
        print_record(api.get(at("runners", runner)), as_json)


@app.command()
def drain(
    runner: RunnerName,
    confirm: Annotated[bool, typer.Option("--confirm", help="Even if it is busy.")] = False,
    patience: Patience = None,
    as_json: AsJson = False,
) -> None:
    """Retire a runner. A running job finishes."""
    with connect() as api:
        found = api.post(at("runners", runner, "drain"), confirm=confirm, patience=patience)
    print_outcome(found, as_json, f"Runner {found['name']} is {found['state']}.")


@app.command()
def delete(
    runner: RunnerName,
    force: Annotated[bool, typer.Option("--force", help="Even if that fails its job.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove a runner."""
    with connect() as api:
        found = api.delete(at("runners", runner), force=force)
    print_outcome(found, as_json, f"Runner {found['name']} is {found['state']}.")


@app.command()
def logs(runner: RunnerName, as_json: AsJson = False) -> None:
    """Show the last lines of a live or a failed runner."""
    with connect() as api:
        found = api.get(at("runners", runner, "logs"))
    print_outcome(found, as_json, "\n".join(found["log"].splitlines()) or "It has no log.")
