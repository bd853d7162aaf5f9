"""`zoomies status`, `zoomies problems` and `zoomies audit`."""

from typing import Annotated

import typer

from zoomies.cli.client import connect
from zoomies.cli.output import (
    AsJson,
    Newest,
    ago,
    newest,
    print_json,
    print_listing,
    print_problems,
    print_record,
    say,
)


def status(as_json: AsJson = False) -> None:
    """Show the fleet at a glance."""
    with connect() as api:
        fleet = api.get("/status")
    if as_json:
        return print_json(fleet)
    oldest, problems = ago(fleet["oldest_queued_at"]), _counts(fleet["problems"])
    jobs = {"queued": fleet["jobs_queued"], "with no pool": fleet["jobs_unmatched"]}
    lines = {
        "Controller": f"{api.url}, release {fleet['version']}",
        "Installations": fleet["installations"] or "none; see `zoomies installations add`",
        "Pools": fleet["pools"] or "none; see `zoomies pools create`",
        "Hosts": _counts(fleet["hosts"] | {"cordoned": fleet["cordoned_hosts"]})
        or "none; see `zoomies hosts join-token create`",
        "Slots": f"{fleet['free_slots']} free of {fleet['slots']}",
        "Runners": _counts(fleet["runners"]) or "none",
        "Jobs": (_counts(jobs) or "none queued") + (oldest and f"; the oldest for {oldest}"),
        "Problems": f"{problems}; see `zoomies problems`" if problems else "none",
    }
    return print_record(lines)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count)


def problems(as_json: AsJson = False) -> None:
    """List what is wrong, and how to fix it."""
    with connect() as api:
        found = api.items("/problems")
    if as_json:
        print_json(found)
    elif found:
        print_problems(found)
    else:
        say("No problems.")


def audit(
    kind: Annotated[str | None, typer.Option(help="Only one kind, such as pool.edit.")] = None,
    subject: Annotated[str | None, typer.Option(help="Only what happened to this name.")] = None,
    limit: Newest = None,
    as_json: AsJson = False,
) -> None:
    """List what happened, newest first."""
    with connect() as api:
        events = api.items("/audit", newest(limit, as_json), kind=kind, subject=subject)
    columns = {it: it for it in ("at", "by", "kind", "subject", "details")}
    print_listing(events, columns, as_json, "Nothing is recorded.")
