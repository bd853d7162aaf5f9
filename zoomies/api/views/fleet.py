"""The fleet as a whole: its settings, problems, audit log and totals."""

from collections.abc import Iterable
from typing import Any, Literal

from actors.model.event import Event
from actors.model.runner import RunnerState
from actors.model.schema import Spec
from actors.model.snapshot import Snapshot
from actors.model.views import Board, Health
from actors.problems import Problem, Severity, Target
from actors.sizing.shape import shape_of, throttled_slots
from zoomies.api.views.common import Moment


class SettingView(Spec):
    key: str
    value: Any
    source: Literal["default", "database", "environment"]
    default: Any
    variable: str
    description: str


class ProblemView(Spec):
    code: str
    severity: Severity
    subject: str
    message: str
    title: str
    detail: str
    fix: str
    target: Target
    evidence: Any


def problem_views(problems: Iterable[Problem]) -> list[ProblemView]:
    keys = ProblemView.model_fields
    return [ProblemView(**{key: getattr(it, key) for key in keys}) for it in problems]


class EventView(Spec):
    at: Moment
    kind: str
    subject: str
    by: str
    details: dict[str, Any]


def event_view(it: Event) -> EventView:
    return EventView(at=it.at, kind=it.kind, subject=it.subject, by=it.by, details=dict(it.details))


def slots_of(snapshot: Snapshot, board: Board) -> tuple[int, int]:
    """How many the healthy, uncordoned hosts have, and how many of those are free."""
    slots = free = 0
    for id, status in board.hosts.items():
        if status.health == "healthy" and (host := snapshot.hosts.get(id)) and not host.cordoned:
            own, committed = (
                throttled_slots(shape_of(host).slots, status.rung),
                board.committed.get(id),
            )
            slots += own
            free += max(own - (committed.runners if committed else 0), 0)
    return slots, free


class StatusView(Spec):
    version: str
    installations: int
    pools: int
    hosts: dict[Health, int]
    cordoned_hosts: int
    slots: int
    """On the healthy hosts that are not cordoned."""
    free_slots: int
    runners: dict[RunnerState, int]
    jobs_queued: int
    jobs_unmatched: int
    oldest_queued_at: Moment | None
    problems: dict[Severity, int]
    """By severity."""
