"""What a route actor is told, and what it tells its installation and its target's pool."""

from collections.abc import Mapping

from actors.model.job import Job
from actors.model.platform import Platform
from actors.model.route import Reading, RouteState
from actors.runtime import Reply, message


@message
class JobMoved:
    """A job that asks for one of the route's members. Its end is told once."""

    job: Job


@message
class Ledgered:
    """The members' open jobs and their latest finished ones. It replaces what the route knew."""

    jobs: tuple[Job, ...]


@message
class Reconciled:
    at: float | None  # When the ledger last agreed with GitHub. None: it is not to be trusted.


@message
class OriginChanged:
    """A member's pool has more or fewer runners on their way to its jobs."""


@message
class Mirrored:
    """The mirror no longer holds the label that was dropped from the members."""


@message
class Steer:
    """A route's stored state, which its variables are to show."""

    state: RouteState


@message
class ReadVariables:
    route_ids: frozenset[str]
    repair: bool
    reply: Reply[list[Reading]]


@message
class Rescue:
    """All that a route asks of a pool. It replaces the route's last."""

    route_id: str
    labels: tuple[str, ...]
    demand: Mapping[Platform, int]
