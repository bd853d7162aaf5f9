"""`check`, `apply` and `export`. `check` needs no controller, so the client is imported late."""

import gc
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from actors.config.imagining import imagine
from actors.model.errors import Invalid, Refused
from actors.model.pool import Pool
from actors.model.snapshot import Snapshot
from actors.model.views import Board
from actors.problems import find_problems
from actors.problems.finding import Review
from actors.problems.problem import counted, few, listed
from actors.sizing.survey import Survey
from zoomies.cli.output import AsJson, plain, print_json, print_table, say, size, warn
from zoomies.fleet_file import read, render

File = Annotated[Path, typer.Argument(help="The fleet file.", show_default=False)]
SIGNS = {"create": "+", "change": "~", "delete": "-"}
GROUPS_SHOWN = 12


def check(file: File, as_json: AsJson = False) -> None:
    """Show what each pool gets on each host, and the problems. Needs no controller."""
    gc.disable()  # A large fleet makes many small values and no garbage.
    try:
        _check(file, as_json)
    finally:
        gc.freeze()  # Or the first collection would walk them all.
        gc.enable()


def _check(file: Path, as_json: bool) -> None:
    fleet = read(file)
    try:
        snapshot = imagine(fleet)
    except Refused as refusal:
        raise Invalid(f"{file}: {refusal.message}") from None
    survey, problems = Review.of(snapshot).survey, find_problems(snapshot, Board(), 0.0)
    if as_json:
        found = [{"code": it.code, "subject": it.subject, "message": it.message} for it in problems]
        print_json({"pools": _rooms(snapshot, survey), "problems": found})
        return
    for pool in snapshot.pools.values():
        _print_room(pool, survey)
    for it in problems:
        say(f"{it.severity}: {it.title} [{it.code}]\n  {it.detail}\n  Fix: {it.fix}")
    totals = (
        counted(len(snapshot.hosts), "host", "hosts"),
        counted(len(snapshot.pools), "pool", "pools"),
        counted(len(problems), "problem", "problems"),
    )
    say(f"{plain(str(file))} is valid: {', '.join(totals)}.")


def _rooms(snapshot: Snapshot, survey: Survey) -> list[dict[str, Any]]:
    kind_of = {host.id: n for n, kind in enumerate(survey.kinds) for host in kind.hosts}
    places = [(host.name, kind_of[id]) for id, host in snapshot.hosts.items()]
    rooms = []
    for pool in snapshot.pools.values():
        fits, rows = survey.fits(pool), []
        for name, place in places:
            fit = fits[place]
            cpus, memory_mb = fit.charge if fit.room else (0, 0)
            rows.append(
                {
                    "name": name,
                    "room": fit.room,
                    "cpus": cpus / 100,
                    "memory_mb": memory_mb,
                    "excluded": None if fit.room else fit.excluded,
                }
            )
        rooms.append({"name": pool.name, "room": survey.room(pool), "hosts": rows})
    return rooms


def _print_room(pool: Pool, survey: Survey) -> None:
    """Hosts that give the same share a line, and the roomiest come first."""
    groups: dict[tuple[int, object], list[str]] = {}
    for fit in survey.fits(pool):
        key = fit.room, fit.charge if fit.room else fit.excluded
        groups.setdefault(key, []).extend(host.name for host in fit.kind.hosts)
    shown = sorted(groups.items(), key=lambda it: -it[0][0])[:GROUPS_SHOWN]
    state = "" if pool.enabled else ", disabled"
    say(f"Pool {pool.name}: room for {survey.room(pool)} (maximum {pool.max_runners}{state})")
    rows = [
        {"hosts": listed(few(names)), "room": room, "runner": _runner(gets)}
        for (room, gets), names in shown
    ]
    if rows:
        print_table(rows, {"hosts": "hosts", "room on each": "room", "one runner": "runner"})
    if rest := sum(map(len, groups.values())) - sum(len(names) for _, names in shown):
        say(f"and {counted(rest, 'more host', 'more hosts')}; --json lists every one")
    say()


def _runner(gets: Any) -> str:
    if isinstance(gets, str):
        return f"kept off: {gets}"
    return size(gets.cpus / 100, gets.memory_mb) or "a slot of an unmeasured machine"


def apply(
    file: File,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the pools, hosts and pins that the file lacks.")
    ] = False,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Go on with a stranded pool, or an empty file.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make the fleet match a file, all at once or not at all."""
    from zoomies.cli.client import connect

    ignored: Any = {"simulation": True, "hosts": {"__all__": {"machine"}}}
    tables = read(file).model_dump(mode="json", exclude_unset=True, exclude=ignored)
    with connect() as client:
        plan = client.post("/fleet-file", tables, dry_run=dry_run, prune=prune, confirm=confirm)
    if as_json:
        print_json(plan)
        return
    for step in plan["steps"]:
        say(f"{SIGNS[step['action']]} {step['kind'].replace('_', ' ')} {plain(step['name'])}")
        for key, (old, new) in step["changes"].items():
            say(f"    {key}: {_change(old, new, step['action'] == 'create')}")
    for note in plan["notes"]:
        say(f"note: {plain(note)}")
    changes = counted(len(plan["steps"]), "change", "changes")
    if not plan["steps"]:
        say("No changes.")
    else:
        say(f"Dry run: {changes} to make, and nothing changed." if dry_run else f"Made {changes}.")


def _change(old: object, new: object, created: bool) -> str:
    was, now = (
        "default" if it is None else json.dumps(it, ensure_ascii=False) for it in (old, new)
    )
    if created:
        return now
    return "changed; its values are secret" if old == new else f"{was} -> {now}"


def export(as_json: AsJson = False) -> None:
    """Write the fleet as a file, to standard output. It holds no secret."""
    from zoomies.cli.client import connect

    with connect() as client:
        tables = client.get("/fleet-file")
    if as_json:
        print_json(tables)
    elif tables:
        typer.echo(render(tables), nl=False)
    else:
        warn("The fleet has no hosts, pools or stored settings yet.")
