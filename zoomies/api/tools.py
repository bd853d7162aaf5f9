"""The MCP tools. Each is an operation under another name, and has that operation's role."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from actors.model.accounts import Role
from actors.model.job import JobStatus
from actors.model.schema import Duration, Spec, validate
from zoomies.api.caller import Caller
from zoomies.api.operations import fleet, hosts, pools, why, work
from zoomies.store.listings import Grouping


class Nothing(Spec):
    pass


class Paged(Spec):
    limit: Annotated[int, Field(ge=1, le=500)] = 50
    offset: Annotated[int, Field(ge=0, le=2**53)] = 0


class Named(Spec):
    name: str
    """Its name or its id."""


class JobFilter(Paged):
    status: JobStatus | None = None
    pool: str | None = None
    repository: str | None = None
    """OWNER/REPO."""


class OneJob(Spec):
    id: int
    """The job's id at GitHub."""


class Comparison(Spec):
    group_by: Grouping = "pool"
    window: Duration | None = None
    """How far back to look. Null is all the jobs that are kept."""


class Drain(Named):
    confirm: bool = False
    """Needed for a busy runner, which still finishes its job."""


class HostChange(Named):
    patch: dict[str, Any]
    """The fields to change, as the listing names them. Null gives one its default."""
    confirm: bool = False
    """Needed for a change that leaves a pool with no host."""


class PoolChange(HostChange):
    version: int | None = None
    """The version that was read. The change is refused if the pool has been edited since."""


@dataclass(frozen=True, slots=True)
class Tool:
    description: str
    operation: Any
    arguments: type[Spec] = Nothing  # Its fields are the operation's parameters.
    paged: bool = False  # The operation gives all, and the tool only a page of it.
    fixed: Mapping[str, object] | None = None

    @property
    def role(self) -> Role:
        role: Role = self.operation.role
        return role

    async def call(self, caller: Caller, arguments: Mapping[str, Any]) -> object:
        caller.require(self.role)
        given = dict(validate(self.arguments, arguments))
        if self.paged:
            every = self.operation(caller)
            return {
                "items": every[given["offset"] :][: given["limit"]],
                "total": len(every),
            } | given
        found = self.operation(caller, **given, **self.fixed or {})
        found = await found if inspect.isawaitable(found) else found
        return {"items": found} if isinstance(found, list) else found


TOOLS = {
    "fleet_status": Tool(
        "Count the hosts, slots, runners, queued jobs and problems.", fleet.status
    ),
    "list_problems": Tool(
        "List what is wrong, worst first, each with its fix.", fleet.problems, Paged, paged=True
    ),
    "list_hosts": Tool(
        "List hosts with their slots, commitments and usage.", hosts.listing, Paged, paged=True
    ),
    "host_health": Tool("Show one host with its problems.", why.host_health, Named),
    "list_pools": Tool(
        "List pools with their settings, room and load.", pools.listing, Paged, paged=True
    ),
    "list_jobs": Tool("List jobs, newest first.", work.jobs, JobFilter),
    "get_job": Tool("Show a job, and explain why it waits or failed.", why.explained_job, OneJob),
    "job_stats": Tool(
        "Compare the waits, durations, failures and peaks of completed jobs.",
        work.job_stats,
        Comparison,
    ),
    "get_runner_log": Tool("Show the last lines of a runner's log.", work.log, Named),
    "drain_runner": Tool(
        "Retire a runner. Its job is not stopped.", work.drain, Drain, fixed={"patience": None}
    ),
    "prewarm_pool": Tool("Pull a pool's image onto its hosts.", pools.prewarm, Named),
    "update_pool": Tool("Change a pool's settings.", pools.edit, PoolChange),
    "update_host": Tool(
        "Change a host's capacity, labels, reserves, profile or cordon.", hosts.edit, HostChange
    ),
}
