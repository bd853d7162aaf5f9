"""`zoomies agent`: joining a fleet, and running a host's agent."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import trio
import typer

from actors.model.errors import Refused
from actors.model.settings import Backend
from zoomies import logs
from zoomies.agent.program import agent_folder, join_fleet, run_agent
from zoomies.cli.output import AsJson, print_outcome
from zoomies.environment import settings_from
from zoomies.state_folder import default_state_dir
from zoomies.typed import pairs

app = typer.Typer(add_completion=False)
StateDir = Annotated[Path | None, typer.Option(help="Where the host's credential is kept.")]


@app.callback(invoke_without_command=True)
def agent(context: typer.Context, state_dir: StateDir = None) -> None:
    """Run this machine's agent in the foreground. Stopping it leaves jobs running.

    A machine that has not joined does so first, if ZOOMIES_CONTROLLER_URL and ZOOMIES_JOIN_TOKEN
    are set.
    """
    context.obj = state_dir = state_dir or default_state_dir()
    if context.invoked_subcommand:
        return
    environment = settings_from(os.environ)
    url, token = (os.environ.get(f"ZOOMIES_{it}") for it in ("CONTROLLER_URL", "JOIN_TOKEN"))
    logs.configure()
    with agent_folder(state_dir) as identity:
        if not identity and url and token:
            identity = trio.run(join_fleet, url, token, state_dir, None, {}, environment)
        if not identity:
            raise Refused(
                "not_joined",
                f"{state_dir} holds no credential; first run `zoomies agent join URL --token T`",
            )
        trio.run(run_agent, identity, state_dir, environment)


@app.command()
def join(
    context: typer.Context,
    url: Annotated[str, typer.Argument(help="The controller's address.")],
    token: Annotated[str, typer.Option(envvar="ZOOMIES_JOIN_TOKEN", help="A join token.")],
    state_dir: StateDir = None,
    name: Annotated[str | None, typer.Option(help="By default, the machine's name.")] = None,
    capacity: Annotated[int | None, typer.Option(help="The most runners at once.")] = None,
    labels: Annotated[list[str] | None, typer.Option(help="Such as gpu=true,zone=eu.")] = None,
    backend: Annotated[Backend | None, typer.Option(help="process runs jobs uncontained.")] = None,
    docker_host: Annotated[str | None, typer.Option(help="The engine's socket.")] = None,
    no_service: Annotated[
        bool, typer.Option("--no-service", help="Only join, and do not run the agent.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Join this machine to a fleet with a single-use token, then run its agent."""
    state_dir, environment = state_dir or context.obj, settings_from(os.environ)
    given = {
        "name": name,
        "capacity": capacity,
        "labels": labels and pairs(labels, "--labels"),
        "backend": backend,
        "docker_host": docker_host,
    }
    typed = {f"agent.{key}": value for key, value in given.items() if value is not None}
    logs.configure()
    with agent_folder(state_dir) as old:
        identity = trio.run(join_fleet, url, token, state_dir, old, typed, environment)
        command = shlex.join(["zoomies", "agent", "--state-dir", str(state_dir)])
        sentence = f"Joined as {identity.name}. To run the agent from now on: {command}"
        print_outcome({"id": identity.host_id, "name": identity.name}, as_json, sentence)
        if not no_service:
            trio.run(run_agent, identity, state_dir, environment)
