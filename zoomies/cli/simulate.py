"""`simulate` and `plan`. Neither needs a controller."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from actors.config.imagining import imagine
from actors.model.errors import Invalid, Refused
from actors.model.fleet_file import FleetFile
from actors.model.units import format_duration
from actors.problems.problem import counted
from actors.problems.waiting import label_list
from zoomies.cli.fleet_file import File
from zoomies.cli.output import (
    AsJson,
    Columns,
    duration_of,
    plain,
    print_json,
    print_table,
    say,
    span,
    warn,
)
from zoomies.cli.progress import progress_bar
from zoomies.cli.saving import saving
from zoomies.cli.spills import COST
from zoomies.fleet_file import read
from zoomies.sim.replay import Options, replay
from zoomies.sim.trace import Trace, read_trace

TraceFile = Annotated[
    Path, typer.Option("--trace", help="The jobs to replay, as CSV or as GitHub's JSON.")
]
Seed = Annotated[int, typer.Option(help="Decides all that is left to chance.")]
LONGEST_DAYS = 1000  # So that a mistyped year is refused, and not simulated for hours.
ROWS_SHOWN = 20
REASONS_SHOWN = 3


def simulate(
    file: File,
    trace: TraceFile,
    seed: Seed = 0,
    chaos: Annotated[bool, typer.Option("--chaos", help="Add faults drawn from the seed.")] = False,
    events: Annotated[
        Path | None, typer.Option(help="Write the audit log here, as JSON lines.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page of charts here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Replay a trace of jobs on a fleet file. Exits with 1 if an invariant broke."""
    fleet, jobs = _inputs(file, trace)
    _refuse_overwriting([file, trace], [events, report])
    with ExitStack() as stack:
        log, page = (it and stack.enter_context(saving(it)) for it in (events, report))
        with progress_bar("jobs") as show:
            on_event = _writer(log) if log else None
            options = Options(seed, chaos, on_event, partial(show, "Replaying"))
            outcome = replay(fleet, jobs, options)
        if page:
            from zoomies.sim.report import render

            page.write(render(outcome, f"{trace.name} on {file.name}"))
    summary = outcome.summary()
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)
    for line in _unserved(summary["unserved"]):
        warn(f"warning: {line}")
    if outcome.violations:
        for it in outcome.violations:
            warn(f"violation of {it.checker} at {format_duration(it.t)}: {it.message}")
        command = ["zoomies", "simulate", str(file), "--trace", str(trace), "--seed", str(seed)]
        warn(f"To see it again: {shlex.join(command + ['--chaos'] * chaos)}")
        raise typer.Exit(1)


def plan(
    file: File,
    trace: TraceFile,
    p95_wait: Annotated[
        str, typer.Option("--p95-wait", help="The wait that 95% of jobs must meet, such as 2m.")
    ],
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Find the fewest hosts of each kind in a fleet file that meet a wait."""
    from zoomies.sim.plan import find_plan

    target = duration_of(p95_wait, "--p95-wait")
    fleet, jobs = _inputs(file, trace)
    with progress_bar("jobs") as show:
        found = find_plan(fleet, jobs, target, seed, show)
    if as_json:
        print_json(found.summary())
    else:
        columns: dict[str, Any] = {
            plain(name): lambda it, name=name: it.hosts[name] for name in found.trials[0].hosts
        }
        columns |= {
            "p95 wait": lambda it: span(it.wait_s["p95"]),
            "mean wait": lambda it: span(it.wait_s["mean"]),
            "unserved jobs": lambda it: it.unserved,
            "meets it": lambda it: it.meets,
        }
        print_table(found.table, columns)
    for line in _unserved(found.left_out):
        warn(f"warning: {line}; the plan leaves those out")
    if not found.best:
        raise Refused("plan.unmet", found.obstacle)
    if not as_json:
        hosts = ", ".join(f"{count} of {name}" for name, count in found.best.hosts.items())
        say(f"\nThe fewest hosts for a p95 wait of {format_duration(target)}: {hosts}.")


def _inputs(file: Path, trace: Path) -> tuple[FleetFile, Trace]:
    fleet = read(file)
    try:
        imagine(fleet)
    except Refused as refusal:
        raise Invalid(f"{file}: {refusal.message}") from None
    jobs = read_trace(trace)
    for job in jobs.jobs:
        if job.arrives + job.duration > LONGEST_DAYS * 86400:
            raise Invalid(
                f"{trace}: job {job.id} ends more than {LONGEST_DAYS} days after the first job was "
                "created, which is the limit; correct the dates of one of them, or split the trace"
            )
    return fleet, jobs


def _refuse_overwriting(inputs: list[Path], outputs: list[Path | None]) -> None:
    taken = {it.resolve() for it in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise Invalid(f"{path} is named twice; give each output a file of its own")
        taken.add(path.resolve())


def _writer(file: TextIO) -> Callable[[dict[str, Any]], None]:
    return lambda event: print(json.dumps(event), file=file)


def _print_summary(summary: dict[str, Any]) -> None:
    jobs, waits = summary["jobs"], summary["wait_s"]
    ends = ", ".join(f"{count:,} {end}" for end, count in jobs.items() if end != "total")
    say(f"{counted(jobs['total'], 'job', 'jobs')} in {span(summary['simulated_s'])}: {ends}")
    if summary["out_of_memory"]:
        say(f"Of those that ran, {summary['out_of_memory']:,} were killed for want of memory")
    say("Wait: " + ", ".join(f"{name} {span(it)}" for name, it in waits.items()))
    say(f"{summary['runner_starts']:,} runner starts, {summary['github_calls']:,} calls to GitHub")
    by_pool: dict[str, Any] = {"pool": "name", "jobs": "jobs"}
    by_pool |= {name: lambda it, name=name: span(it["wait_s"][name]) for name in waits}
    _print_some(summary["pools"], by_pool)
    by_host: Columns = {
        "host": "name",
        "slots": "slots",
        "jobs": "jobs",
        "utilisation": lambda it: f"{it['utilisation']:.1%}",
    }
    _print_some(summary["hosts"], by_host)
    spills = [{"route": it["name"]} | spill for it in summary["routes"] for spill in it["spills"]]
    by_spill: Columns = {
        "route": "route",
        "from": "from",
        "to": "to",
        "at": lambda it: span(it["t"]),
        "for": lambda it: span(it["lasted_s"]),
        **COST,
    }
    _print_some(spills, by_spill)
    if total := sum(it["waited_s"] for it in summary["reasons"]):
        say("\nWhy jobs waited:")
        for it in summary["reasons"][:REASONS_SHOWN]:
            say(f"{it['waited_s'] / total:6.0%}  {plain(it['reason'])}")


def _print_some(rows: list[dict[str, Any]], columns: Columns) -> None:
    if rows:
        say()
        print_table(rows[:ROWS_SHOWN], columns)
    if len(rows) > ROWS_SHOWN:
        say(f"and {len(rows) - ROWS_SHOWN} more, which --json and --report list")


def _unserved(groups: list[dict[str, Any]]) -> Iterator[str]:
    for it in groups[:ROWS_SHOWN]:
        jobs = counted(it["jobs"], "job", "jobs")
        yield f"{jobs} asked for {label_list(it['labels'])}, and {it['why']}"
    if rest := groups[ROWS_SHOWN:]:
        yield f"{sum(it['jobs'] for it in rest)} more jobs were not served, which --json lists"
