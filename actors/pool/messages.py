"""What a pool actor is told."""

from actors.model.frames import Download, Observed
from actors.model.job import Job
from actors.model.ports.github import Registration
from actors.model.ports.scale_sets import Statistics
from actors.model.runner import Runner
from actors.placement.messages import Grant
from actors.runtime import Reply, message


@message
class JobChanged:
    """A job that is, or was until now, this pool's."""

    job: Job


@message
class OpenJobs:
    """All of the pool's jobs that have not completed. It replaces what the pool knew."""

    jobs: tuple[Job, ...]


@message
class Assigned:
    """The latest word of the pool's scale set."""

    statistics: Statistics
    oldest_queued_at: float | None
    moves: tuple[tuple[str, bool], ...]  # Runners that took a job, and whether it has ended.


@message
class Regrouped:
    """The pool's runners belong in this runner group."""

    group_id: int


@message
class Granted:
    grants: tuple[Grant, ...]


@message
class Retire:
    """Another pool's jobs wait for the room that these idle runners hold."""

    runner_ids: tuple[str, ...]
    for_pool_id: str


@message
class Registered:
    runner: Runner
    registration: Registration
    download: Download | None = None
    group_id: int | None = None


@message
class NotRegistered:
    runner_id: str
    cause: str
    maybe_made: bool = False  # The reply was lost, so the registration may exist all the same.
    lasting: bool = False  # Another try would end the same way.


@message
class Sighted:
    """The agent's word on a runner."""

    observed: Observed


@message
class Vanished:
    """The agent does not have the runner, and will not start it."""

    runner_id: str


@message
class Outdated:
    """The runner is of no more use, and is to be replaced unless it has a job."""

    runner_id: str
    reason: str = "its image was replaced"


@message
class HostLost:
    host_id: str
    reason: str


@message
class DrainHost:
    host_id: str
    patience: float | None


@message
class DrainRunner:
    runner_id: str
    by: str
    confirm: bool
    patience: float | None
    reply: Reply[Runner]


@message
class RemoveRunner:
    runner_id: str
    by: str
    force: bool
    reply: Reply[Runner]
