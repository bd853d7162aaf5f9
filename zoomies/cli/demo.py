"""`zoomies demo`."""

import logging
import sys
from typing import Annotated

import trio
import typer

from zoomies import logs
from zoomies.cli.output import say
from zoomies.demo.show import run_show

UNATTENDED_JOBS = 12

app = typer.Typer(add_completion=False)


@app.command()
def demo(
    jobs: Annotated[int | None, typer.Option(min=1, help="Stop after this many jobs.")] = None,
) -> None:
    """Run a small fleet on this machine, in throwaway state, with no account or network.

    In a terminal it goes on until Ctrl-C. Anywhere else it stops after 12 jobs.
    """
    logs.configure(logging.WARNING)
    if not trio.run(run_show, jobs or (None if sys.stdout.isatty() else UNATTENDED_JOBS), say):
        raise typer.Exit(1)
