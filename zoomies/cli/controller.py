"""`zoomies controller`."""

import os
from pathlib import Path
from typing import Annotated

import trio
import typer

from zoomies import logs
from zoomies.controller import run
from zoomies.environment import default_state_dir, settings_from


def controller(
    state_dir: Annotated[
        Path | None, typer.Option(help="Where the database, its key and the admin token are kept.")
    ] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Overrides server.bind.")
    ] = None,
    no_agent: Annotated[
        bool, typer.Option("--no-agent", help="Run no runners on this machine.")
    ] = False,
) -> None:
    """Run the controller in the foreground. Stopping it leaves jobs running."""
    settings = settings_from(os.environ)
    logs.configure()
    trio.run(run, (state_dir or default_state_dir()).absolute(), listen, not no_agent, settings)
