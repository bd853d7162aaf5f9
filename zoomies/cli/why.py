"""`zoomies why`, `zoomies scaling-events` and `zoomies diagnostics`."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from actors.model.errors import Invalid
from actors.model.schema import one_line
from zoomies.cli.client import at, connect
from zoomies.cli.output import AsJson, Newest, newest, plain, print_json, print_listing, say
from zoomies.private_files import explained, write_durably

# The page of a job, its older address as a check run, and its address in GitHub's API.
_JOB = re.compile(
    r"(?:\S+/(?:actions/runs/\d+/job|(?<!actions/)runs|actions/jobs)/)?(\d{1,19})/?(?:[?#]\S*)?",
    re.ASCII,
)


def job_id(typed: str) -> int:
    if found := _JOB.fullmatch(typed.strip()):
        return int(found[1])
    if "/actions/runs/" in typed:
        raise Invalid("that is the address of a whole run: open one of its jobs, and give that")
    raise Invalid(
        f"{one_line(typed)!r} is not a job: give its id from `zoomies jobs list`, or its address "
        "at GitHub, which ends in /actions/runs/RUN/job/JOB"
    )


def why(
    job: Annotated[str, typer.Argument(help="The job's id, or its address at GitHub.")],
    as_json: AsJson = False,
) -> None:
    """Explain why a job waits or why it failed, and how to fix that."""
    path = at("jobs", job_id(job), "explanation")
    with connect() as api:
        found = api.get(path)
    if as_json:
        return print_json(found)
    say(f"Job {found['job_id']}: {plain(found['summary'])}")
    if found["fix"]:
        say(f"Fix: {plain(found['fix'])}")
    say(f"Confidence: {found['confidence']} [{found['code']}]\n")
    width = max(len(it["label"]) for it in found["evidence"])
    lines = (f"  {it['label']:{width}}  {plain(it['value'])}" for it in found["evidence"])
    return say("\n".join(lines))


def scaling_events(
    pool: Annotated[str | None, typer.Option(help="Only this pool's.")] = None,
    limit: Newest = None,
    as_json: AsJson = False,
) -> None:
    """List when pools grew, shrank or could not grow, newest first."""
    with connect() as api:
        events = api.items("/scaling-events", newest(limit, as_json), pool=pool)
    print_listing(
        events, {it: it for it in ("at", "kind", "reason")}, as_json, "No scaling events."
    )


def diagnostics(
    file: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("zoomies-bundle.json"),
    as_json: AsJson = False,
) -> None:
    """Write the fleet's state and recent past to one file, with no secret and no runner's log."""
    with connect() as api:
        found = api.get("/bundle")
    if as_json:
        return print_json(found)
    with explained("name another file"):
        write_durably(file, json.dumps(found, indent=1).encode())
    return say(f"Wrote {file}. It names your repositories, jobs and hosts: read it before sharing.")
