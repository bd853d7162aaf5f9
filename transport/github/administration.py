"""The `Administration` port on the REST API."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from pydantic import AwareDatetime, BaseModel, TypeAdapter

from actors.model.installation import Installation
from actors.model.ports.administration import Delivery, Group, RunState, Want
from actors.model.ports.github import Call, Need, Rejected, Repository
from transport.github import probe
from transport.github.credentials import AppCredentials, Credentials
from transport.github.exchange import read
from transport.github.messages import Response
from transport.github.pages import next_page
from transport.github.scopes import ORG, REPO, scope_of
from transport.github.session import PER_PAGE, Operation, Reading, Session
from transport.github.shapes import Id, Text

MOST_DELIVERY_PAGES = 50


def _on_groups(method: str, path: str = "") -> Operation:
    """A pool's first runner waits for its group."""
    permission = f"{ORG.runners}: write"
    return ORG.operation(Need.REGISTER, method, f"/actions/runner-groups{path}", permission)


_LIST_GROUPS, _CREATE_GROUP = _on_groups("GET"), _on_groups("POST")
_UPDATE_GROUP = _on_groups("PATCH", "/{runner_group_id}")
_GET_RUN = REPO.operation(Need.POLL, "GET", "/actions/runs/{run_id}", "actions: read")
_RERUN_JOB, _RERUN_FAILED = (
    REPO.operation(Need.CLEAN_UP, "POST", path, "actions: write")
    for path in ("/actions/jobs/{job_id}/rerun", "/actions/runs/{run_id}/rerun-failed-jobs")
)


class _Group(BaseModel):
    id: Id
    name: Text
    default: bool = False
    visibility: str = "all"
    allows_public_repositories: bool = False
    restricted_to_workflows: bool = False

    @property
    def plain(self) -> Group:
        for_all = self.visibility == "all" and not self.restricted_to_workflows
        return Group(self.id, self.name, self.default, for_all, self.allows_public_repositories)


class _Groups(BaseModel):
    runner_groups: list[_Group]


class _Delivery(BaseModel):
    id: Id
    guid: Text
    delivered_at: AwareDatetime
    redelivery: bool
    status_code: int
    event: str
    installation_id: int | None = None


class _Run(BaseModel):
    status: str | None
    run_attempt: int = 1


_DELIVERIES = TypeAdapter(list[_Delivery])
_GROUPS: Reading[Group, list[Group]] = Reading(
    lambda body: [it.plain for it in _Groups.model_validate(body).runner_groups], list
)
_RUN: Reading[_Run, RunState] = Reading(
    lambda body: [_Run.model_validate(body)],
    lambda it: RunState(it[0].status == "completed", it[0].run_attempt),
)


class RestAdministration:
    def __init__(
        self,
        installation: Installation,
        session: Session,
        credentials: Credentials,
        repositories: Callable[[], Awaitable[list[Repository]]],
    ) -> None:
        self._installation, self._session = installation, session
        self._app = credentials if isinstance(credentials, AppCredentials) else None
        self._repositories = repositories
        self._scope, self._path = scope_of(installation)
        self._groups = f"{self._path}/actions/runner-groups"

    def forget_token(self) -> None:
        if self._app:
            self._app.refused(self._app.bearer())

    async def missing(self, wants: Collection[Want], thorough: bool) -> list[str]:
        if self._app:
            return probe.lacking(await self._app.permissions(), wants, self._scope)
        return await probe.lacking_in_token(
            self._installation, self._session, self._visible, wants, thorough
        )

    async def groups(self) -> list[Group]:
        path = f"{self._groups}?per_page={PER_PAGE}"
        return await self._session.read(_LIST_GROUPS, path, _GROUPS)

    async def create_group(self, name: str, public: bool) -> Group:
        body = {"name": name, "visibility": "all", "allows_public_repositories": public}
        response = await self._session.call(_CREATE_GROUP, self._groups, body, (201,))
        return read(_CREATE_GROUP.call, response, _Group.model_validate).plain

    async def open_group(self, group: Group, public: bool) -> Group:
        body = {"name": group.name, "allows_public_repositories": public}
        path = f"{self._groups}/{group.id}"
        response = await self._session.call(_UPDATE_GROUP, path, body, (200,))
        return read(_UPDATE_GROUP.call, response, _Group.model_validate).plain

    async def deliveries(self, since: float) -> list[Delivery]:
        if not (self._app or self._installation.hook_id):
            return []
        base, found = self._installation.api_url.rstrip("/"), list[Delivery]()
        own = self._app.id if self._app and not self._installation.hook_id else None
        path = f"{self._hook}?per_page={PER_PAGE}"
        for _ in range(MOST_DELIVERY_PAGES):
            call, response = await self._on_hook("GET", "", path, 200)
            page = read(call, response, _DELIVERIES.validate_python)
            recent = [it for it in page if it.delivered_at.timestamp() >= since]
            found += (
                Delivery(it.id, it.guid, not it.redelivery, 200 <= it.status_code < 300)
                for it in recent
                # An App's one webhook serves all of its installations.
                if it.event == "workflow_job" and own in (None, it.installation_id)
            )
            following = next_page(base + path, response.headers.get("link"))
            if not following or len(recent) < len(page):
                break
            path = f"{self._hook}?{following.partition('?')[2]}"
        return found

    async def redeliver(self, delivery_id: int) -> None:
        path = f"{self._hook}/{delivery_id}/attempts"
        await self._on_hook("POST", "/{delivery_id}/attempts", path, 202)

    async def run(self, repository: str, run_id: int) -> RunState:
        path = f"/repos/{repository}/actions/runs/{run_id}"
        return await self._session.read(_GET_RUN, path, _RUN)

    async def rerun_job(self, repository: str, job_id: int) -> None:
        path = f"/repos/{repository}/actions/jobs/{job_id}/rerun"
        await self._session.call(_RERUN_JOB, path, None, (201,))

    async def rerun_failed(self, repository: str, run_id: int) -> None:
        path = f"/repos/{repository}/actions/runs/{run_id}/rerun-failed-jobs"
        await self._session.call(_RERUN_FAILED, path, None, (201,))

    async def _visible(self) -> list[Repository]:
        with suppress(Rejected):  # Polling says why.
            return await self._repositories()
        return []

    @property
    def _hook(self) -> str:
        hook_id = self._installation.hook_id
        return f"{self._path}/hooks/{hook_id}/deliveries" if hook_id else "/app/hook/deliveries"

    async def _on_hook(
        self, method: str, template: str, path: str, expected: int
    ) -> tuple[Call, Response]:
        if self._app and not self._installation.hook_id:
            call = Call(Need.POLL, f"{method} /app/hook/deliveries{template}", method != "GET")
            return call, await self._app.as_app(call, path, None, expected)
        owner = "organization" if self._scope is ORG else "repository"
        template = "/hooks/{hook_id}/deliveries" + template
        call = self._scope.operation(Need.POLL, method, template, "").call
        classic = "admin:org_hook" if self._scope is ORG else "repo"
        operation = Operation(call, f"{owner}_hooks: write", classic)
        return call, await self._session.call(operation, path, None, (expected,))
