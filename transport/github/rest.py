"""The `GitHub` port on the REST API: which endpoint serves each call, and what its reply means."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import trio
from pydantic import TypeAdapter

from actors.model.frames import Download, Enrolment
from actors.model.installation import Installation
from actors.model.job import JobNews
from actors.model.platform import Platform
from actors.model.ports.github import (
    Call,
    Listed,
    Need,
    Pacer,
    Registration,
    Removal,
    Repository,
    Runs,
)
from actors.runtime import now
from transport.github import shapes
from transport.github.actions_service import ActionsService
from transport.github.administration import RestAdministration
from transport.github.credentials import credentials_of
from transport.github.exchange import Exchange, read
from transport.github.messages import Send
from transport.github.programs import Programs
from transport.github.scale_sets import ServiceScaleSets
from transport.github.scopes import ORG, REPO, Scope, scope_of
from transport.github.session import PER_PAGE, Missing, Reading, Session
from transport.github.sites import web_url

MAX_RUNS = 1_000  # GitHub ends a filtered list here.
TOKEN_SHARED = 60.0  # A registration token lives an hour, and serves any number of runners.
_PAGED = f"per_page={PER_PAGE}"
_REMOVALS: dict[int, Removal] = {204: "removed", 404: "absent", 422: "busy"}


LIST_RUNS = REPO.operation(Need.POLL, "GET", "/actions/runs", "actions: read")
LIST_JOBS = REPO.operation(Need.POLL, "GET", "/actions/runs/{run_id}/jobs", "actions: read")
_GET_JOB = REPO.operation(Need.POLL, "GET", "/actions/jobs/{job_id}", "actions: read")
_GET_REPO = REPO.operation(Need.POLL, "GET", "", "metadata: read")
_LIST_ORG_REPOS = replace(_GET_REPO, call=Call(Need.POLL, "GET /orgs/{org}/repos", False))
_LIST_APP_REPOS = replace(_GET_REPO, call=Call(Need.POLL, "GET /installation/repositories", False))


class RestGitHub:
    def __init__(self, installation: Installation, pacer: Pacer, send: Send) -> None:
        self._installation = installation
        self._scope, self._path = scope, _ = scope_of(installation)
        exchange = Exchange(pacer, send)
        credentials = credentials_of(installation, scope.template, exchange)
        self._session = Session(installation.api_url, exchange, credentials)
        self._register = scope.on_runners(Need.REGISTER, "POST", "/generate-jitconfig")
        self._deregister = scope.on_runners(Need.CLEAN_UP, "DELETE", "/{runner_id}")
        self._list_runners = scope.on_runners(Need.CLEAN_UP, "GET")
        self._programs = Programs(self._session, scope, self._path)
        self._token, self._token_until = "", float("-inf")
        self._one_token = trio.StrictFIFOLock()
        self.admin = RestAdministration(installation, self._session, credentials, self.repositories)
        self.sets = ServiceScaleSets(ActionsService(installation, exchange, self._new_token))

    async def register(self, name: str, labels: Sequence[str], group_id: int) -> Registration:
        operation = replace(self._register, call=replace(self._register.call, runner=name))
        body = {"name": name, "runner_group_id": group_id, "labels": list(labels)}
        path = f"{self._path}/actions/runners/generate-jitconfig"
        response = await self._session.call(operation, path, body, (201,))
        made = read(operation.call, response, shapes.JitConfig.model_validate)
        return Registration(made.runner.id, made.encoded_jit_config)

    async def enrolment(self, labels: Sequence[str], group: str) -> Enrolment:
        async with self._one_token:
            if now() >= self._token_until:
                self._token, self._token_until = await self._new_token(), now() + TOKEN_SHARED
        url = f"{web_url(self._installation.api_url)}/{self._installation.target}"
        return Enrolment(url, self._token, tuple(labels), group)

    async def exists(self, runner_id: int) -> bool:
        operation = self._scope.on_runners(Need.CLEAN_UP, "GET", "/{runner_id}")
        path = f"{self._path}/actions/runners/{runner_id}"
        return (await self._session.call(operation, path, None, (200, 404))).status == 200

    async def deregister(self, runner_id: int) -> Removal:
        path = f"{self._path}/actions/runners/{runner_id}"
        response = await self._session.call(self._deregister, path, None, _REMOVALS)
        return _REMOVALS[response.status]

    async def runners(self, name: str | None = None) -> list[Listed]:
        path = f"{self._path}/actions/runners?{_PAGED}"
        if name is None:
            return await self._session.read(self._list_runners, path, _RUNNERS)
        path += f"&name={quote(name, safe='')}"
        listed = await self._session.read(self._list_runners, path, _RUNNERS)
        # The caller may delete what it gets, so the filter is not left to the server alone.
        return [runner for runner in listed if runner.name == name]

    async def download(self, platform: Platform, version: str = "") -> Download:
        return await self._programs.find(platform, version)

    async def repositories(self) -> list[Repository]:
        if not self._installation.is_organisation:
            return await self._session.read(_GET_REPO, self._path, _ONE_REPO)
        if self._installation.token:
            path = f"{self._path}/repos?{_PAGED}"
            return await self._session.read(_LIST_ORG_REPOS, path, _ORG_REPOS)
        path = f"/installation/repositories?{_PAGED}"
        return await self._session.read(_LIST_APP_REPOS, path, _APP_REPOS)

    async def runs(self, repository: Repository, status: str) -> Runs:
        query = f"status={status}&exclude_pull_requests=true&{_PAGED}"
        path = f"/repos/{repository.name}/actions/runs?{query}"
        return await self._session.read(LIST_RUNS, path, RUNS)

    async def run_jobs(self, repository: Repository, run_id: int) -> Sequence[JobNews]:
        path = f"/repos/{repository.name}/actions/runs/{run_id}/jobs?filter=latest&{_PAGED}"
        reading = jobs_of(repository.name, repository.public)
        return await self._session.read(LIST_JOBS, path, reading, repository.public)

    async def job(self, repository: Repository, job_id: int) -> JobNews | None:
        name, public = repository.name, repository.public
        reading: Reading[JobNews, JobNews] = Reading(
            lambda body: [shapes.Job.model_validate(body).news(name, public)], lambda it: it[0]
        )
        try:
            path = f"/repos/{name}/actions/jobs/{job_id}"
            return await self._session.read(_GET_JOB, path, reading, public)
        except Missing:
            return None

    async def variable(self, name: str, repository: str | None) -> str | None:
        scope, path = self._variables(repository)
        try:
            operation = scope.on_variables("GET", "/{name}")
            return await self._session.read(operation, f"{path}/{quote(name, safe='')}", _VARIABLE)
        except Missing:
            return None

    async def set_variable(self, name: str, value: str, repository: str | None) -> None:
        scope, path = self._variables(repository)
        update, own_path = scope.on_variables("PATCH", "/{name}"), f"{path}/{quote(name, safe='')}"
        write, body = self._session.call, {"name": name, "value": value}
        if (await write(update, own_path, body, (204, 404))).status == 204:
            return
        visibility = "all" if self._installation.allow_public else "private"
        new = body | {"visibility": visibility} if scope is ORG else body
        if (await write(scope.on_variables("POST"), path, new, (201, 409))).status == 409:
            await write(update, own_path, body, (204,))  # Someone else made it in between.

    async def _new_token(self) -> str:
        operation = self._scope.on_runners(Need.REGISTER, "POST", "/registration-token")
        path = f"{self._path}/actions/runners/registration-token"
        response = await self._session.call(operation, path, None, (201,))
        return read(operation.call, response, shapes.AccessToken.model_validate).token

    def _variables(self, repository: str | None) -> tuple[Scope, str]:
        if repository is None:
            return self._scope, f"{self._path}/actions/variables"
        return REPO, f"/repos/{quote(repository)}/actions/variables"


def _listed(body: Any) -> list[Listed]:
    runners = shapes.Runners.model_validate(body).runners
    return [Listed(it.id, it.name, it.status == "online", it.busy) for it in runners]


def _active(repositories: list[shapes.ListedRepo]) -> list[Repository]:
    return [
        Repository(it.full_name, it.public, shapes.unix_time(it.pushed_at) or 0.0)
        for it in repositories
        if not (it.archived or it.disabled)
    ]


def _run_ids(body: Any) -> list[int]:
    return [run.id for run in shapes.WorkflowRuns.model_validate(body).workflow_runs]


def _runs(ids: list[int]) -> Runs:
    # A run that arrives between two pages pushes one that was already read onto the second.
    return Runs(tuple(dict.fromkeys(ids[:MAX_RUNS])), truncated=len(ids) >= MAX_RUNS)


@lru_cache(maxsize=1024)
def jobs_of(repository: str, public: bool) -> Reading[JobNews, tuple[JobNews, ...]]:
    def jobs(body: Any) -> list[JobNews]:
        return [job.news(repository, public) for job in shapes.Jobs.model_validate(body).jobs]

    return Reading(jobs, tuple)


_RUNNERS: Reading[Listed, list[Listed]] = Reading(_listed, list)
RUNS = Reading(_run_ids, _runs, enough=MAX_RUNS)
_ONE_REPO = Reading(lambda body: [shapes.ListedRepo.model_validate(body)], _active)
_ORG_REPOS = Reading(TypeAdapter(list[shapes.ListedRepo]).validate_python, _active)
_APP_REPOS = Reading(
    lambda body: shapes.InstallationRepos.model_validate(body).repositories, _active
)
_VARIABLE: Reading[str, str] = Reading(
    lambda body: [shapes.Variable.model_validate(body).value], lambda it: it[0]
)
