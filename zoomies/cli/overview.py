"""`zoomies status`, `zoomies problems` and `zoomies audit`."""

import json
import sys
from time import sleep
from typing import Annotated, Any

import typer

from actors.model.errors import Refused
from zoomies.cli.client import Client, connect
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
    warn,
)

REDRAW_EVERY = 2.0
PROBLEMS_SHOWN = 5
PASSING = ("unreachable", "unanswered", "standby", "busy", "rate_limited")


def status(
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep it up to date. With --json, a line a change.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the fleet at a glance."""
    with connect() as api:
        if watch:
            _watch(api, as_json)
        elif as_json:
            print_json(api.get("/status"))
        else:
            _print_status(api, api.get("/status"))


def _watch(api: Client, as_json: bool) -> None:
    """Outlasts a restart of the controller. A terminal is redrawn, and a pipe gets each change."""
    shown: object = None
    redraws = sys.stdout.isatty() and not as_json
    while True:
        try:
            fleet = api.get("/status")
            if as_json and fleet != shown:
                typer.echo(json.dumps(fleet))
            elif redraws or fleet != shown:
                worst = api.items("/problems")[:PROBLEMS_SHOWN]
                typer.echo("\x1b[H\x1b[J" if redraws else "", nl=not redraws)
                _print_status(api, fleet)
                print_problems(worst)
            shown = fleet
        except Refused as refusal:
            if refusal.code not in PASSING or shown is None:
                raise
            if shown != refusal.code:
                warn(f"{refusal}; trying again")
            shown = refusal.code
        sleep(REDRAW_EVERY)


def _print_status(api: Client, fleet: dict[str, Any]) -> None:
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
