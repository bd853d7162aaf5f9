"""Other programs of the machine, run for their outcome. None of them is ever asked a question."""

import subprocess
from collections.abc import Mapping

from actors.model.errors import Refused


def run(
    doing: str, *words: object, patience: float = 120.0, env: Mapping[str, str] | None = None
) -> str:
    """What it printed. Raises `Refused` with its last words if it fails."""
    command = [str(it) for it in words]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=patience,
            env=env,
        )
    except OSError as error:
        cause = f"{command[0]}: {error.strerror}"
    except subprocess.TimeoutExpired:
        cause = f"{command[0]} did not finish within {patience:g} s"
    else:
        if not done.returncode:
            return done.stdout.strip()
        said = (done.stderr.strip() or done.stdout).splitlines()
        last = " ".join([it.strip() for it in said if it.strip()][-2:])[-500:]
        cause = last or f"{command[0]} exited with {done.returncode}"
    raise Refused("program_failed", f"could not {doing} ({cause})")


def answer(*words: object) -> str | None:
    """What it printed, or None if it failed."""
    try:
        return run("ask", *words)
    except Refused:
        return None
