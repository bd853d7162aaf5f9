"""The `zoomies` program. Only the module of the command that was asked for is imported.

A command is a Typer app or a plain function. It fails by raising `Refused`: `Invalid` exits with 2,
as bad usage does, and the others with 1.
"""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from actors.model.errors import Invalid, Refused
from zoomies.cli.output import warn

# Libraries load these only if they can: httpx a command line of its own, with Rich and Pygments,
# and FastAPI the old Pydantic, to refuse its models.
UNWANTED = ("httpx._main", "pydantic.v1")
COMMANDS = {
    "demo": ("demo:app", "Run a small fleet on this machine, with no account or network."),
    "init": ("init:init", "Set up a controller on this machine, as a service."),
    "controller": ("controller:controller", "Run the controller in the foreground."),
    "agent": ("agent:app", "Join this machine to a fleet, and run its agent."),
    "doctor": ("doctor:doctor", "Check how a machine suits running jobs."),
    "upgrade": ("upgrade:upgrade", "Bring this machine to its controller's release."),
    "updates": ("upgrade:updates", "Let the controller update this host's agent."),
    "bundle": ("bundle:bundle", "Serve the dependencies too, for hosts with no package index."),
    "status": ("overview:status", "Show the fleet at a glance."),
    "problems": ("overview:problems", "List what is wrong, and how to fix it."),
    "why": ("why:why", "Explain why a job waits or why it failed."),
    "installations": ("installations:app", "Connect GitHub organisations and repositories."),
    "installations connect": ("connect:connect_github", "Create a GitHub App in a few clicks."),
    "pools": ("pools:app", "Manage pools of runners."),
    "pools create": ("pool_edits:create", "Create a pool."),
    "pools edit": ("pool_edits:edit", "Change a pool."),
    "routes": ("routes:app", "Move work off a backed-up or dead runner size."),
    "routes create": ("route_edits:create", "Create a route."),
    "routes edit": ("route_edits:edit", "Change a route."),
    "hosts": ("hosts:app", "Manage the machines that run runners."),
    "hosts edit": ("host_edits:edit", "Change a host's capacity, labels, reserves or profile."),
    "runners": ("runners:app", "Look at runners, and retire them."),
    "jobs": ("jobs:app", "Look at jobs."),
    "config": ("config:app", "Read and change the fleet's settings."),
    "audit": ("overview:audit", "List what happened, newest first."),
    "scaling-events": ("why:scaling_events", "List when pools grew, shrank or could not grow."),
    "diagnostics": ("why:diagnostics", "Write the fleet's state to one file, with no secrets."),
    "users": ("accounts:users", "Manage the accounts that sign in."),
    "tokens": ("accounts:tokens", "Manage API tokens."),
    "mcp": ("mcp:mcp", "Serve the MCP tools on standard input and output."),
    "auto-pools": ("classes:auto_pools", "Show the pools that are kept for each size class."),
    "size-pins": ("classes:size_pins", "Pin jobs to a size class."),
    "check": ("fleet_file:check", "Show what a fleet file gives each pool on each host."),
    "simulate": ("simulate:simulate", "Replay a trace of jobs on a fleet file."),
    "plan": ("simulate:plan", "Find the fewest hosts that meet a wait."),
    "trace": ("trace:app", "Get a history of jobs to replay, from GitHub or the controller."),
    "apply": ("fleet_file:apply", "Make the fleet match a file."),
    "export": ("fleet_file:export", "Write the fleet as a file."),
    "backup": ("database:backup", "Write the database and its key to one file."),
    "restore": ("database:restore", "Put a backup in place."),
    "db": ("database:app", "Move the fleet to PostgreSQL, or rotate its key."),
    "fake-hosts": ("fake_hosts:app", "Join pretend hosts, for load tests."),
}


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    path = next((words[:n] for n in (2, 1) if " ".join(words[:n]) in COMMANDS), [])
    status = 0
    for name in UNWANTED:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    try:
        command = typer.main.get_command(_load(" ".join(path)))
        if os.environ.get("_ZOOMIES_COMPLETE"):  # A shell asks what may follow these words.
            line = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
            _graft(command, line.split()[1:3])
        command.main(words[len(path) :], prog_name=" ".join(["zoomies", *path]))
    except* Refused as refusals:  # One that was raised inside a nursery arrives in a group.
        refusal: BaseException = refusals
        while isinstance(refusal, BaseExceptionGroup):
            refusal = refusal.exceptions[0]
        warn(f"error: {refusal}")
        status = 2 if isinstance(refusal, Invalid) else 1
    except* KeyboardInterrupt:
        status = 130
    sys.exit(status)


def group(summary: str) -> typer.Typer:
    """A command that has commands of its own."""
    return typer.Typer(help=summary, no_args_is_help=True, add_completion=False)


def _load(name: str) -> typer.Typer:
    if name:
        module, _, attribute = COMMANDS[name][0].partition(":")
        app = found = getattr(import_module(f"zoomies.cli.{module}"), attribute)
        if not isinstance(found, typer.Typer):
            app = typer.Typer(add_completion=False)
            app.command()(found)
    else:
        summary = "A controller for fleets of self-hosted GitHub Actions runners."
        app = typer.Typer(help=summary, no_args_is_help=True)
        app.callback()(_root)
    for other, (_, summary) in COMMANDS.items():
        parent, _, child = other.rpartition(" ")
        if parent == name:
            app.command(child, help=summary)(_listed_only)
    app.rich_markup_mode = None  # Its panels cut long flags short.
    return app  # type: ignore[no-any-return]


def _graft(command: Any, words: list[str]) -> None:
    """Puts the real commands that the words name in place of those that are only listed."""
    for depth, word in enumerate(words, 1):
        if (name := " ".join(words[:depth])) not in COMMANDS:
            return
        real = typer.main.get_command(_load(name))
        real.name, real.short_help = word, COMMANDS[name][1]
        command.commands[word] = command = real


def _listed_only() -> None:
    """Gives a command its line in the help. `main` finds the real one by its place in the words."""
    raise Invalid("put the command's name first, with nothing before it")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"zoomies {version('zoomies')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the release and exit.")
    ] = False,
) -> None:
    pass
