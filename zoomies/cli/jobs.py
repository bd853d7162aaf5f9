"""`zoomies jobs`."""

from typing import Annotated

import typer

from zoomies.cli.client import at, connect
from zoomies.cli.main import group
from zoomies.cli.output import (
    AsJson,
    Columns,
    Newest,
    newest,
    print_listing,
    print_record,
    size,
    span,
)

app = group("Look at jobs.")
COLUMNS: Columns = {
    "id": "id",
    "status": lambda it: it["conclusion"] or it["status"],
    "repository": "repository",
    "name": "name",
    "pool": "pool",
    "host": "host",
    "waited": lambda it: span(it["wait_s"]),
    "ran": lambda it: span(it["duration_s"]),
    "note": lambda it: it["why_waiting"] or (it["explanation"] or {}).get("cause"),
}
STATS: Columns = {
    "jobs": "count",
    "failed": "failures",
    "mean wait": lambda it: span(it["mean_wait_s"]),
    "longest wait": lambda it: span(it["max_wait_s"]),
    "mean run": lambda it: span(it["mean_duration_s"]),
    "longest run": lambda it: span(it["max_duration_s"]),
    "oom": "oom_kills",
    "peak": lambda it: size(it["peak_cpus"], it["peak_memory_mb"]),
}


@app.command("list")
def list_jobs(
    status: Annotated[
        str | None, typer.Option(help="waiting, queued, in_progress or completed.")
    ] = None,
    pool: Annotated[str | None, typer.Option(help="Only this pool's.")] = None,
    repository: Annotated[str | None, typer.Option(help="Only those of OWNER/REPO.")] = None,
    limit: Newest = None,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first, with why each queued one waits."""
    most = newest(limit, as_json)
    with connect() as api:
        jobs = api.items("/jobs", most, status=status, pool=pool, repository=repository)
    print_listing(jobs, COLUMNS, as_json, "No jobs.")


@app.command()
def get(
    job: Annotated[int, typer.Argument(help="The job's id at GitHub.")], as_json: AsJson = False
) -> None:
    """Show a job, and what it was given."""
    with connect() as api:
        print_record(api.get(at("jobs", job)), as_json)


@app.command()
def stats(
    group_by: Annotated[
        str,
        typer.Option(help="pool, repository, workflow, name, host, (granted) size or conclusion."),
    ] = "pool",
    since: Annotated[str | None, typer.Option(help="How far back to look, such as 24h.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare the waits and durations of completed jobs."""
    with connect() as api:
        groups = api.items("/jobs/stats", group_by=group_by, since=since)
    print_listing(groups, {group_by: "key", **STATS}, as_json, "No job has completed.")
