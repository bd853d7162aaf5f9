"""`zoomies controller`."""

import os
from pathlib import Path
from typing import Annotated

import trio
import typer

from zoomies import logs
from zoomies.controller import run
from zoomies.environment import database_url, default_state_dir, settings_from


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
    """Run the controller in the foreground. Stopping it leaves jobs running.

    With ZOOMIES_DATABASE_URL it uses that PostgreSQL database, and stands by while another leads.
    """
    settings, url = settings_from(os.environ), database_url(os.environ)
    logs.configure()
    folder = (state_dir or default_state_dir()).absolute()
    trio.run(run, folder, listen, not no_agent, settings, url)
