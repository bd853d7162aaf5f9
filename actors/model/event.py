"""The audit log's entries."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Event:
    at: float
    kind: str  # Such as `runner.create` or `host.cordon`.
    subject: str  # The name of what it happened to.
    details: Mapping[str, object]  # Plain JSON values, and never a secret.
    by: str = "controller"
