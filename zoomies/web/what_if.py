"""Replays the last week's jobs on the fleet as it is, and as an unsaved change would leave it.

Each replay is `zoomies simulate` in a process of its own, which yields to the controller.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import trio
from trio.lowlevel import RunVar

from actors.config.draft import Draft
from actors.config.export import export
from actors.model.errors import Conflict
from actors.model.job import Job
from actors.model.platform import DEFAULT_LABELS
from actors.model.schema import one_line
from actors.model.snapshot import Snapshot
from actors.runtime import now
from zoomies.api.caller import Caller, needs
from zoomies.fleet_file import render
from zoomies.sim.trace import write_trace

WEEK = 7 * 86_400.0
MOST_JOBS = 10_000
BATCH = 250  # Small enough that reading one holds up no runner.
PATIENCE = 180.0
_SIMULATE = "import os; os.nice(5); from zoomies.cli.main import main; main()"
_running = RunVar("whether a what-if is running", default=False)


@dataclass(frozen=True, slots=True)
class WhatIf:
    jobs: int
    since: float
    before: dict[str, Any]  # As `zoomies simulate --json` prints it.
    after: dict[str, Any]


@needs("operator")
async def what_if(caller: Caller, change: Callable[[Draft], object]) -> WhatIf:
    fleets = {"before": caller.snapshot, "after": caller.fleet.rehearse(change)[1].snapshot}
    if _running.get():
        raise Conflict("what_if.busy", "another what-if is running; try again in a moment")
    _running.set(True)
    try:
        jobs = await _last_week(caller, fleets["after"])
        with tempfile.TemporaryDirectory(prefix="zoomies-what-if-") as name:
            folder = Path(name)
            await trio.to_thread.run_sync(_write, folder, fleets, jobs)
            with trio.move_on_after(PATIENCE):
                before, after = [await _simulate(folder, it) for it in fleets]
                return WhatIf(len(jobs), min(it.queued_at for it in jobs), before, after)
    finally:
        _running.set(False)
    raise Conflict(
        "what_if.slow",
        f"the replay took over {PATIENCE:g} seconds; run `zoomies simulate` on another machine",
    )


async def _last_week(caller: Caller, fleet: Snapshot) -> list[Job]:
    """The newest, without those that ask for a runner that the fleet never had nor would have."""
    ours = {label.lower() for it in fleet.pools.values() for label in it.labels} - DEFAULT_LABELS
    since, found = now() - WEEK, dict[int, Job]()
    for offset in range(0, MOST_JOBS, BATCH):
        batch, _ = await caller.listings.jobs(status="completed", limit=BATCH, offset=offset)
        for job in batch:
            served = job.pool_id or ours.intersection(map(str.lower, job.labels))
            if served and job.started_at and job.queued_at >= since:
                found[job.id] = job
        if len(batch) < BATCH or batch[-1].queued_at < since:
            break
    if not found:
        raise Conflict(
            "what_if.no_jobs", "no job ran here in the last week, so there is nothing to replay"
        )
    return list(found.values())


def _write(folder: Path, fleets: dict[str, Snapshot], jobs: list[Job]) -> None:
    for name, snapshot in fleets.items():
        (folder / f"{name}.toml").write_text(render(export(snapshot)), encoding="utf-8")
    with (folder / "jobs.csv").open("w", newline="", encoding="utf-8") as file:
        write_trace(file, jobs)


async def _simulate(folder: Path, fleet: str) -> dict[str, Any]:
    words = ["simulate", f"{fleet}.toml", "--trace", "jobs.csv", "--json"]
    ran = await trio.run_process(
        [sys.executable, "-c", _SIMULATE, *words],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_stdout=True,
        capture_stderr=True,
        check=False,
    )
    if ran.returncode:
        said = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Conflict("what_if.failed", f"the replay failed: {one_line(said)}")
    summary: dict[str, Any] = json.loads(ran.stdout)
    return summary
