"""The fleet over time."""

from actors.model.chronicle import ScalingKind
from actors.model.schema import Spec
from zoomies.api.views.common import Moment


class Point(Spec):
    """One step. Each count of jobs, runners and slots is the most that a sample in it had."""

    at: Moment
    queued: int
    busy: int
    runners: int
    slots: int
    oldest_wait_s: float
    """Of the jobs that were still queued."""
    started: int
    mean_wait_s: float | None
    """Of the jobs that started."""
    max_wait_s: float | None


class HistoryView(Spec):
    step_s: int
    points: list[Point]
    """Oldest first. There is none for a time when the controller was down."""


class ScalingEventView(Spec):
    at: Moment
    pool: str
    pool_id: str
    kind: ScalingKind
    before: int
    after: int
    """For a pool that cannot scale, the number that it wants."""
    queued: int
    reason: str
