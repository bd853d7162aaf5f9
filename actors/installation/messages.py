"""What an installation actor is told, and what it answers to `Deregister`."""

from actors.model.job import Fault, JobNews
from actors.model.ports.github import Removal
from actors.model.runner import Peaks, Runner
from actors.runtime import Reply, message


@message
class Deliver:
    """A webhook. The reply comes once it is stored."""

    news: JobNews
    reply: Reply[None]


@message
class Probe:
    """An operator asks for the connection to be checked, or GitHub says that it has changed."""

    reply: Reply[None] | None = None


@message
class Register:
    runner: Runner
    labels: tuple[str, ...]
    program: str | None  # The version to download, where there is no image. Empty is GitHub's.


@message
class Withdraw:
    """Cancels a `Register` that has not had its turn yet."""

    name: str


@message
class Deregister:
    """Tried until GitHub answers."""

    runner_id: str
    name: str
    github_id: int | None
    asker: str


@message
class Deregistered:
    runner_id: str
    removal: Removal


@message
class Finished:
    """What a runner's end says about its job."""

    runner: Runner
    fault: Fault | None
    peaks: Peaks | None
