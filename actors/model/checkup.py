"""A host's health checks: read-only looks at how its operating system suits running jobs."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

Outcome = Literal["ok", "warning", "error", "skipped"]  # An error is a check that could not run.
Text = Annotated[str, Field(max_length=500)]
PENDING_KERNEL = "kernel.pending"


@dataclass(frozen=True, slots=True)
class Check:
    name: Text
    outcome: Outcome
    detail: Text
    fix: Text = ""


@dataclass(frozen=True, slots=True)
class Checkup:
    number: int  # Higher at each round of one run of an agent.
    checks: Annotated[tuple[Check, ...], Field(max_length=50)]
