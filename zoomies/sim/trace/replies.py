"""A trace as JSON: pages of GitHub's REST API, single jobs, or what `gh run view --json` prints.

Any number of them may follow one another, on lines of their own or not.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from actors.model.errors import Invalid
from zoomies.sim.trace.cells import read_row
from zoomies.sim.trace.text import write_labels, write_text
from zoomies.sim.trace.timeline import Row

_VALUE = re.compile(r"[^\s\ufeff]")
_JOB_PAGE = re.compile(r"/([^/]+/[^/]+)/(?:actions/)?(?:runs/(\d+)/job|(?:runs|jobs)/\d)")
_FIX = "save the output of `gh api --paginate repos/OWNER/REPO/actions/runs/ID/jobs`"


def reply_rows(chunks: Iterator[str]) -> Iterator[Row]:
    for line, value in _values(chunks):
        for number, (job, run) in enumerate(_jobs(value, line), 1):
            place = f"line {line}" if job is value else f"job {number} of the JSON at line {line}"
            yield read_row(_cells(job, run), place)


def _values(chunks: Iterator[str]) -> Iterator[tuple[int, object]]:
    """Each value with the line that it starts on. Little more than one is in memory at a time."""
    decoder = json.JSONDecoder(object_hook=_without_steps)
    text, line, enough = "", 1, 0
    for chunk in chain(chunks, [""]):
        text, at = text + chunk, 0
        if chunk and len(text) < enough:
            continue
        try:
            while first := _VALUE.search(text, at):
                line, at = line + text.count("\n", at, first.start()), first.start()
                value, end = decoder.raw_decode(text, at)
                yield line, value
                line, at = line + text.count("\n", at, end), end
        except json.JSONDecodeError as failure:
            if not chunk:
                line += text.count("\n", at, failure.pos)
                near = text[failure.pos :][:40].partition("\n")[0]
                raise Invalid(
                    f"line {line} is not JSON ({failure.msg.removesuffix(' at')} at "
                    f"{repr(near) if near else 'its end'}): correct it, or fetch the file again"
                ) from None
        except (RecursionError, ValueError):
            raise Invalid(
                f"line {line}: the JSON is nested too deeply, or has an endless number: {_FIX}"
            ) from None
        text = text[at:]
        enough = 2 * len(text)  # So that one long value is not parsed again at every chunk.


def _without_steps(value: dict[str, Any]) -> dict[str, Any]:
    if "steps" in value:  # They are most of a reply, and only whether any ran matters.
        value["steps"] = bool(value["steps"])
    return value


def _jobs(value: object, line: int) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each job, with the page or the run that lists it."""
    waiting: list[tuple[object, dict[str, Any]]] = [(value, {})]
    while waiting:
        value, run = waiting.pop()
        if isinstance(value, list):
            waiting += [(item, run) for item in reversed(value)]
        elif isinstance(value, dict) and "jobs" in value:
            waiting.append((value["jobs"] or [], value))
        elif isinstance(value, dict) and value.keys() & {"completed_at", "completedAt", "run_id"}:
            yield value, run
        else:
            found = f"the keys {[*value]}" if isinstance(value, dict) else repr(value)
            raise Invalid(f"line {line}: found {found[:80]} in place of jobs: {_FIX}")


def _cells(job: dict[str, Any], run: dict[str, Any]) -> list[str]:
    def cell(*keys: str, of: dict[str, Any] = job) -> str:
        return next((str(of[key]) for key in keys if of.get(key) is not None), "")

    page = _JOB_PAGE.search(cell("html_url", "url", "run_url"))
    labels = job.get("labels") or []
    stepped = job.get("steps", True)  # `gh` names no runner, so only this tells.
    # GitHub gives a start even to a job that was cancelled in the queue.
    untaken = job.get("conclusion") == "cancelled" and not job.get("runner_name", stepped)
    return [
        cell("id", "databaseId"),
        cell("run_id") or (page and page[2]) or cell("databaseId", of=run),
        write_text(page[1] if page else ""),
        write_text(cell("workflow_name") or cell("workflowName", "name", of=run)),
        write_text(cell("name")),
        write_labels(map(str, labels if isinstance(labels, list) else [labels])),
        cell("created_at", "createdAt"),
        "" if untaken and not job.get("steps") else cell("started_at", "startedAt"),
        cell("completed_at", "completedAt"),
        cell("conclusion"),
        cell("peak_cpus"),
        cell("peak_memory_mb"),
    ]
