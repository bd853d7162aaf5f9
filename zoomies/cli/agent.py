"""`zoomies agent`: joining a fleet, and running a host's agent."""

import os
import shlex
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import trio
import typer

from actors.model.errors import Conflict
from actors.model.settings import Backend
from zoomies import logs
from zoomies.agent.identity import need_identity, read_identity, write_identity
from zoomies.agent.joining import join_fleet
from zoomies.agent.program import run_agent, signalled
from zoomies.agent.services import find_init_system, windows, wsl
from zoomies.agent.services.service import Service, bring_up, need_privilege
from zoomies.cli.output import AsJson, print_outcome, say, warn
from zoomies.cli.wsl import Yes, ensure, offer_wsl
from zoomies.environment import settings_from
from zoomies.install import places
from zoomies.install.own_program import own_scripts, use_own_program
from zoomies.install.route import find_route
from zoomies.private_files import check_room, explained, hold_folder, made_for_now
from zoomies.state_folder import default_state_dir
from zoomies.typed import pairs

app = typer.Typer(add_completion=False)
StateDir = Annotated[Path | None, typer.Option(help="Where the host's credential is kept.")]
CaFile = Annotated[
    Path | None,
    typer.Option(envvar="ZOOMIES_CA_FILE", help="The authority of the controller's certificate."),
]
Insecure = Annotated[
    bool,
    typer.Option(
        "--insecure", envvar="ZOOMIES_INSECURE", help="Accept any certificate, and plain HTTP."
    ),
]
Via = Annotated[
    str,
    typer.Option(
        envvar="ZOOMIES_VIA", metavar="COMMAND", help="Carry the link over it, such as `ssh -W`."
    ),
]
FOLDER_FIX = "put that right, or choose another --state-dir"


@app.callback(invoke_without_command=True)
def agent(
    context: typer.Context,
    state_dir: StateDir = None,
    ca_file: CaFile = None,
    insecure: Insecure = False,
    via: Via = "",
    wsl_ensure: Annotated[
        bool, typer.Option(wsl.FLAG, help="Only set up what keeps this WSL2 distro running.")
    ] = False,
    windows_service: Annotated[bool, typer.Option("--windows-service", hidden=True)] = False,
) -> None:
    """Run this machine's agent in the foreground. Stopping it leaves jobs running.

    A machine that has not joined does so first, if ZOOMIES_CONTROLLER_URL and ZOOMIES_JOIN_TOKEN
    are set.
    """
    context.obj = state_dir = (state_dir or default_state_dir()).absolute()
    if context.invoked_subcommand:
        return None
    if wsl_ensure:
        if wsl.in_wsl2():
            return ensure(wsl.Distro(state_dir).steps())
        return warn("This is not a WSL2 distro, so there is nothing to set up.")
    environment = settings_from(os.environ)
    url, token = (os.environ.get(f"ZOOMIES_{it}") for it in ("CONTROLLER_URL", "JOIN_TOKEN"))

    def run(stopped: Callable[[], Awaitable[object]] = signalled) -> None:
        logs.configure()
        with explained(FOLDER_FIX), made_for_now(state_dir), hold_folder(state_dir, "agent"):
            if url and token and not read_identity(state_dir):
                route = find_route(url, token, ca_file, insecure, via)
                trio.run(join_fleet, route, token, state_dir, None, {}, environment)
            trio.run(run_agent, need_identity(state_dir), state_dir, environment, stopped)

    if not windows_service:
        return run()
    return windows.be_service(
        Service("agent", state_dir),
        lambda stop: run(partial(trio.to_thread.run_sync, stop.wait, abandon_on_cancel=True)),
    )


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
    ca_file: CaFile = None,
    insecure: Insecure = False,
    via: Via = "",
    no_service: Annotated[
        bool, typer.Option("--no-service", help="Only join, and do not run the agent.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Join this machine to a fleet with a single-use token, and run its agent as a service."""
    state_dir, environment = (state_dir or context.obj).absolute(), settings_from(os.environ)
    given = {
        "name": name,
        "capacity": capacity,
        "labels": labels and pairs(labels, "--labels"),
        "backend": backend,
        "docker_host": docker_host,
    }
    typed = {f"agent.{key}": value for key, value in given.items() if value is not None}
    service, system = Service("agent", state_dir), find_init_system()
    if system and not no_service:
        need_privilege("the service", ", or add --no-service. The token has not been used")
    logs.configure()
    with explained(FOLDER_FIX), made_for_now(state_dir), hold_folder(state_dir, "join"):
        old = read_identity(state_dir)
        # A service that holds the old credential keeps running until there is a new one.
        served = bool(system and old and old.service and system.installed(service))
        system = system if served or not no_service else None
        if system:
            if not served and system.installed(service):
                raise Conflict(
                    "service_taken",
                    f"{service.name} is installed for another state folder: give that --state-dir, "
                    "add --no-service, or first run `zoomies agent uninstall`",
                )
            system.prepare(service)
            own_scripts()
            check_room(next(filter(Path.exists, places.current_program().parents[1:])))
        elif places.on_windows() and places.privileged():
            windows.protect(state_dir)
        with nullcontext() if served else hold_folder(state_dir, "agent"):
            route = find_route(url, token, ca_file, insecure, via)
            words = (route, token, state_dir, old, typed, environment, bool(system))
            identity = trio.run(join_fleet, *words)
        if system:
            use_own_program()
            system.install(service)
        if not offer_wsl(state_dir, yes):
            write_identity(state_dir, identity.model_copy(update={"wsl_declined": True}))
        if system:
            bring_up(system, service)
    command = shlex.join(["zoomies", "agent", "--state-dir", str(state_dir)])
    if system:
        then = f"The {service.name} service is running, and starts with this machine."
    elif no_service:
        then = f"To run the agent: {command}"
    else:
        then = f"This machine has no service manager, so start the agent yourself: {command}"
    joined = {"id": identity.host_id, "name": identity.name, "service": bool(system)}
    print_outcome(joined, as_json, f"Joined as {identity.name}. {then}")


@app.command()
def uninstall(context: typer.Context, state_dir: StateDir = None) -> None:
    """Remove the agent's service and update helper. The credential and running jobs are left."""
    from zoomies.agent.updates.helper import remove_helper

    service, system = Service("agent", state_dir or context.obj), find_init_system()
    if not (system and system.installed(service)):
        return say("There is no agent service on this machine.")
    need_privilege("removing the service")
    with explained():
        remove_helper()
        system.remove(service)
    return say(f"Removed {service.name}. To forget the host as well: zoomies hosts delete NAME")
