"""What it means that a runner's container or process is gone.

The runner program turns most failures into exit code 0, so that code alone proves nothing.
"""

from typing import NamedTuple

from actors.model.job import Fault
from actors.model.runner import Exit
from actors.pool.roster import FREE, Track
from actors.sizing.out_of_memory import out_of_memory


class Ending(NamedTuple):
    reason: str
    failed: bool = False
    starting: bool = False  # It says that the next runner may not start either.
    fault: Fault | None = None  # What it did to the runner's job.


def ending_of(track: Track, exit: Exit | None, online: bool) -> Ending:
    runner = track.runner
    if exit and exit.oom:
        fault: Fault = "oom" if exit.oom == "runner" else "oom_sidecar"
        reason = out_of_memory(runner.allocation, sidecar=exit.oom == "sidecar")
        return Ending(reason, True, not online, fault if track.took_job else None)
    how = _how(exit)
    # GitHub may hear of a runner's death first, and end its job before the agent has reported.
    died = exit and exit.code and runner.state != "failed"
    if track.job_done and not died:
        return Ending("its job is done")
    if track.took_job:
        if exit and exit.code == 0:
            return Ending("its job is done")
        return Ending(f"it died under its job: {how}", not runner.forced, fault="runner_lost")
    if runner.state not in FREE:
        return Ending(runner.reason)
    if not exit:
        return Ending(how if online else "its config was lost before it reached its host")
    if not online or exit.cause:
        return Ending(exit.cause or f"{how} before it came online", failed=True, starting=True)
    if exit.code:
        return Ending(f"{how} with no job", failed=True)
    return Ending("it ended with no sign of a job")


def _how(exit: Exit | None) -> str:
    if not exit:
        return "its host no longer has it"
    return exit.cause or ("it ended" if exit.code is None else f"it exited with code {exit.code}")
