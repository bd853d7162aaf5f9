"""`zoomies init`: a controller on this machine, as a service."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from actors.model.errors import Refused
from zoomies.agent.services import find_init_system
from zoomies.agent.services.service import Service, bring_up, need_privilege
from zoomies.cli.client import connect
from zoomies.cli.connect import Personal, PublicUrl, walk_through
from zoomies.cli.installations import ApiUrl
from zoomies.cli.output import say, warn
from zoomies.cli.wsl import Yes, offer_wsl
from zoomies.environment import default_state_dir, settings_from, variable_of
from zoomies.install.own_program import use_own_program
from zoomies.install.places import on_windows
from zoomies.private_files import explained, made_for_now
from zoomies.state_folder import ADMIN_TOKEN


def init(
    state_dir: Annotated[
        Path | None, typer.Option(help="Where the database, its key and the admin token are kept.")
    ] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="0.0.0.0:8080 lets other hosts join.")
    ] = None,
    no_agent: Annotated[
        bool, typer.Option("--no-agent", help="Run no runners on this machine.")
    ] = False,
    github: Annotated[
        str | None, typer.Option(metavar="TARGET", help="Connect this organisation or OWNER/REPO.")
    ] = None,
    public_url: PublicUrl = None,
    api_url: ApiUrl = None,
    personal: Personal = False,
    yes: Yes = False,
) -> None:
    """Set up a controller on this machine, as a service. Safe to repeat."""
    state_dir = (state_dir or default_state_dir()).absolute()
    url = set_up_controller(state_dir, listen, no_agent, yes)
    say(f"The controller runs at {url}, and starts with this machine.")
    say(f"Its admin token is in {state_dir / ADMIN_TOKEN}.")
    say("To sign in to its pages:  sudo zoomies users create NAME --role platform")
    fields: dict[str, object] = {"public_url": public_url, "api_url": api_url, "personal": personal}
    _connect_github(state_dir, url, github, fields, asks=not yes and sys.stdin.isatty())


def _connect_github(
    state_dir: Path, url: str, target: str | None, fields: dict[str, object], asks: bool
) -> None:
    if target or asks:
        with connect((url, (state_dir / ADMIN_TOKEN).read_text().strip())) as api:
            known = [it["target"].lower() for it in api.items("/installations")]
            if not (target or known):
                question = "The GitHub organisation or OWNER/REPO to serve (empty for later)"
                target = typer.prompt(question, default="", show_default=False).strip()
            if target and target.lower() not in known:
                walk_through(api, fields | {"target": target})
            if target or known:
                return say("GitHub is connected. Next: sudo zoomies pools create --name NAME")
    return say("To connect GitHub:        sudo zoomies installations connect --target ORG")


def set_up_controller(state_dir: Path, listen: str | None, no_agent: bool, yes: bool) -> str:
    """Gives its URL, once it answers."""
    if on_windows():
        raise Refused("unsupported", "a controller runs on Linux or macOS; Windows can be a host")
    need_privilege("installing a service", ", or run `zoomies controller` in the foreground")
    options = (*(("--listen", listen) if listen else ()), *(("--no-agent",) if no_agent else ()))
    service, system = Service("controller", state_dir, options), find_init_system()
    offer_wsl(state_dir, yes)
    if not system:
        raise Refused(
            "no_init_system",
            "neither systemd nor launchd runs this machine: start `zoomies controller` yourself",
        )
    if listen and not system.running(service):
        from actors.model.schema import validate
        from actors.model.settings import ServerSettings
        from zoomies.api.server import listen_on

        # It is refused here, and not later in a log.
        listen_on(validate(ServerSettings, {"bind": listen}).bind).close()
    for key in settings_from(os.environ):
        warn(f"warning: the service will not see {variable_of(key)}; use `zoomies config set`")
    with explained(), made_for_now(state_dir):
        system.prepare(service)
        use_own_program()
        system.install(service)
        bring_up(system, service)
        return service.sign_of_life.read_text().strip()
