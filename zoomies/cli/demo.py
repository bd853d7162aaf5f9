"""`zoomies demo`."""

import logging
import sys
from typing import Annotated

import trio
import typer

from zoomies import logs
from zoomies.cli.output import say
from zoomies.demo.show import run_show
from zoomies.demo.tour import run_tour

UNATTENDED_JOBS = 12

app = typer.Typer(add_completion=False)


@app.command()
def demo(
    jobs: Annotated[int | None, typer.Option(min=1, help="Stop after this many jobs.")] = None,
    stay: Annotated[bool, typer.Option("--stay", help="Stay up, even with no terminal.")] = False,
) -> None:
    """Run a small fleet on this machine, in throwaway state, with no account or network.

    In a terminal it prints a link to its pages, and stays up until Ctrl-C. Anywhere else, or with
    --jobs, it tells of each job as it runs, and stops after 12 or that many.
    """
    logs.configure(logging.WARNING)
    if not jobs and (stay or sys.stdout.isatty()):
        trio.run(run_tour, say)
    elif not trio.run(run_show, jobs or UNATTENDED_JOBS, say):
        raise typer.Exit(1)
