"""`zoomies trace`: job histories to replay, from GitHub or from the controller."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TextIO

import trio
import typer

from actors.model.errors import Invalid
from actors.model.installation import Installation
from actors.model.job import Job, JobNews
from actors.model.runner import Peaks
from actors.model.schema import validate
from actors.model.settings import GitHubSettings
from actors.model.units import hundredths
from actors.problems.problem import counted
from actors.runtime import set_clock
from transport.github.wire import open_wire
from zoomies.cli.client import connect
from zoomies.cli.installations import ApiUrl, TokenFile, read_secret
from zoomies.cli.main import group
from zoomies.cli.output import duration_of, span, warn
from zoomies.cli.progress import progress_bar
from zoomies.cli.saving import saving
from zoomies.sim.trace import write_trace
from zoomies.sim.trace.fetch import fetch as fetch_jobs

app = group("Get a history of jobs to replay, as CSV.")
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write it here, not to standard output.")
]
SINCE_HELP = "How far back to go, such as 30d."


@app.command()
def fetch(
    repository: Annotated[str, typer.Argument(metavar="OWNER/REPO", show_default=False)],
    since: Annotated[str, typer.Option(help=SINCE_HELP)] = "30d",
    output: Output = None,
    token_file: TokenFile = None,
    api_url: ApiUrl = None,
) -> None:
    """Pull a repository's jobs from GitHub, with --token-file, GITHUB_TOKEN or GH_TOKEN."""
    seconds, source = duration_of(since, "--since"), _source(repository, token_file, api_url)

    def on_limit(wait: float) -> None:
        warn(f"GitHub's rate limit is spent; going on in {span(wait)}")

    async def pull() -> list[JobNews]:
        set_clock(time.time())
        with progress_bar("runs") as show:
            async with open_wire() as send:
                return await fetch_jobs(source, seconds, send, partial(show, "Reading"), on_limit)

    with _opened(output) as file:
        _write(file, trio.run(pull))


@app.command()
def export(
    since: Annotated[str | None, typer.Option(help=f"{SINCE_HELP} All, if left out.")] = None,
    output: Output = None,
) -> None:
    """Write the jobs that the controller has seen complete."""
    first = time.time() - duration_of(since, "--since") if since else 0.0
    with _opened(output) as file, connect() as api:
        jobs = map(_job, api.items("/jobs", status="completed"))
        _write(file, [it for it in jobs if it.queued_at >= first])


def _source(repository: str, token_file: Path | None, api_url: str | None) -> Installation:
    if repository.count("/") != 1:
        raise Invalid(f"{repository!r} is not a repository; name one as OWNER/REPO")
    token = os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN")
    if not (token := read_secret("token", token_file) if token_file else token):
        raise Invalid("GitHub needs a token: give --token-file, or set GITHUB_TOKEN or GH_TOKEN")
    fields = {"target": repository, "api_url": api_url or GitHubSettings().api_base_url}
    return validate(Installation, fields | {"id": "", "token": token, "webhook_secret": "unused"})


def _opened(output: Path | None) -> AbstractContextManager[TextIO]:
    return saving(output) if output else nullcontext(sys.stdout)


def _write(file: TextIO, jobs: Sequence[Job | JobNews]) -> None:
    write_trace(file, jobs)
    warn(f"Found {counted(len(jobs), 'job', 'jobs')}.")


def _job(view: dict[str, Any]) -> Job:
    same = ("id", "installation_id", "run_id", "repository", "workflow", "name", "url", "status")
    times = ("queued_at", "started_at", "completed_at")
    fields = {key: view[key] for key in (*same, "conclusion")}
    fields |= {key: view[key] and datetime.fromisoformat(view[key]).timestamp() for key in times}
    cpus, memory_mb = view["peak_cpus"], view["peak_memory_mb"]
    peaks = Peaks(None if cpus is None else hundredths(cpus), memory_mb)
    return Job(
        **fields,
        labels=tuple(view["labels"]),
        public=False,
        peaks=None if peaks == Peaks() else peaks,
    )
