"""What a host actor is told."""

from typing import Literal

from actors.model.frames import Launch, Report
from actors.runtime import Reply, message

Wish = Literal["keep", "stop", "kill"]


@message
class Reported:
    report: Report


@message
class Start:
    launch: Launch


@message
class Expect:
    """A pool holds room here for the runner, and wants to hear whether it is there."""

    runner_id: str
    pool_id: str
    wish: Wish


@message
class PrewarmNow:
    pool_id: str
    round: int


@message
class FetchLog:
    runner_id: str
    reply: Reply[str]


@message
class CheckNow:
    """Someone is waiting for a fresh round of health checks."""
