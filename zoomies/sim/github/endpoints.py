"""The REST endpoints that the stand-in serves."""

import hashlib
import re
import zlib

from actors.runtime import now
from transport.github.messages import Response
from zoomies.sim.github import bodies, program
from zoomies.sim.github.records import Json, Run
from zoomies.sim.github.refusal import Refusal
from zoomies.sim.github.routing import Asked, Routes, found

ROUTES = Routes()
ORG, REPO = "/orgs/{org}", "/repos/{owner}/{repo}"
MAX_RUNS = 1_000
_NO_CONTENT = Response(204, {})
_VARIABLE_NAME = re.compile(r"(?!GITHUB_)[A-Z_][A-Z0-9_]*")


def _both(path: str) -> tuple[str, str]:
    return ORG + path, REPO + path


@ROUTES.add("GET", REPO + "/actions/runs")
def list_runs(asked: Asked) -> Response:
    repo, status = asked.repo, asked.target.query.get("status")
    created = asked.target.query.get("created", "")  # Only in the form FIRST..LAST, in UTC.
    first, _, last = created.partition("..")

    def newest_first() -> list[Run]:
        lists = [repo.runs[status]] if status else repo.runs.values()
        runs = (run for runs in lists for run in runs.values())
        if created:
            runs = (run for run in runs if first <= bodies.stamp(run.created_at) <= last)
        return sorted(runs, key=lambda run: (run.created_at, run.id), reverse=True)

    version = repo.runs_versions.get(status, 0) if status else repo.runs_versions.total()
    most = MAX_RUNS if status or created else None
    return asked.listing(version, "workflow_runs", newest_first, bodies.run, most)


@ROUTES.add("GET", REPO + "/actions/runs/{run_id}/jobs")
def list_jobs(asked: Asked) -> Response:
    run = found(asked.org.runs.get(int(asked.target.params["run_id"])))
    found(run.repo is asked.repo)
    return asked.listing(run.version, "jobs", lambda: run.jobs, bodies.job)


@ROUTES.add("GET", REPO + "/actions/jobs/{job_id}")
def get_job(asked: Asked) -> Response:
    job = found(asked.org.jobs.get(int(asked.target.params["job_id"])))
    found(job.run.repo is asked.repo)
    return asked.shown(job.version, lambda: bodies.job(job))


@ROUTES.add("POST", *_both("/actions/runners/generate-jitconfig"))
def register_runner(asked: Asked) -> Response:
    scope, name, labels = asked.scope, asked.field("name", str), asked.field("labels", list)
    group_id = asked.field("runner_group_id", int)
    found(group_id == 1 if asked.target.repository else group_id in asked.org.groups)
    plain = all(isinstance(label, str) for label in labels)
    if not (plain and 1 <= len(name) <= 64 and 1 <= len(labels) <= 100):
        raise Refusal(422, "Validation Failed")
    if name in scope.runners:
        raise Refusal(409, f"Already exists - A runner with the name {name} already exists.")
    runner = asked.org.register(name, labels, scope, group_id)
    body = {"runner": bodies.runner(runner), "encoded_jit_config": runner.jit_config}
    return Response(201, {}, body)


@ROUTES.add("DELETE", *_both("/actions/runners/{runner_id}"))
def delete_runner(asked: Asked) -> Response:
    runner = found(asked.org.runners.get(int(asked.target.params["runner_id"])))
    found(runner.scope is asked.scope)
    if not asked.org.delete(runner):
        raise Refusal(422, f"{runner.name} is currently running a job and cannot be deleted.")
    return _NO_CONTENT


@ROUTES.add("GET", *_both("/actions/runners"))
def list_runners(asked: Asked) -> Response:
    scope, name = asked.scope, asked.target.query.get("name")
    runners = scope.runners
    if name is not None:
        runners = {name: runners[name]} if name in runners else {}
    return asked.listing(
        scope.runners_version, "runners", lambda: [*runners.values()], bodies.runner
    )


@ROUTES.add("GET", *_both("/actions/runners/downloads"))
def list_downloads(asked: Asked) -> Response:
    found(asked.scope)
    origin = asked.target.origin
    checksum = hashlib.sha256(program.tarball(origin)).hexdigest()
    downloads = [
        {
            "os": os,
            "architecture": architecture,
            "filename": (
                filename := f"actions-runner-{os}-{architecture}-{asked.org.runner_version}.tar.gz"
            ),
            "download_url": f"{origin}{program.DOWNLOADS}{filename}",
            "sha256_checksum": checksum,
        }
        for os, architecture in program.BUILDS
    ]
    return asked.shown(checksum + asked.org.runner_version, lambda: downloads)


@ROUTES.add("GET", "/repos/actions/runner/releases/tags/{tag}")
def get_runner_release(asked: Asked) -> Response:
    version = asked.target.params["tag"].removeprefix("v")
    found(version in program.RELEASES)
    checksum = hashlib.sha256(program.tarball(asked.target.origin)).hexdigest()
    notes, assets = [], []
    for build in map("-".join, program.BUILDS):
        name = f"actions-runner-{build}-{version}.tar.gz"
        notes.append(f"- {name} <!-- BEGIN SHA {build} -->{checksum}<!-- END SHA {build} -->")
        url = f"{asked.target.origin}{program.DOWNLOADS}{name}"
        assets.append({"name": name, "browser_download_url": url})
    return Response(200, {}, {"body": "\n".join(notes), "assets": assets})


@ROUTES.add("GET", REPO)
def get_repository(asked: Asked) -> Response:
    repo = asked.repo
    return asked.shown(repo.version, lambda: bodies.repository(repo))


@ROUTES.add("GET", ORG + "/repos")
def list_organisation_repositories(asked: Asked) -> Response:
    found(asked.scope)
    return _repositories(asked, None)


@ROUTES.add("GET", "/installation/repositories")
def list_installation_repositories(asked: Asked) -> Response:
    if asked.request.headers["authorization"].endswith(asked.keys.token):
        raise Refusal(403, "You must authenticate with an installation access token.")
    return _repositories(asked, "repositories")


def _repositories(asked: Asked, key: str | None) -> Response:
    repos = [*asked.org.repositories.values()]
    # A push changes only the page that its repository is on.
    version = f"{len(repos)}-{sum(repo.version for repo in repos[asked.page()])}"
    return asked.listing(version, key, lambda: repos, bodies.repository)


@ROUTES.add("GET", *_both("/installation"))
def get_installation(asked: Asked) -> Response:
    keys = asked.keys
    found(asked.scope and keys.installed)
    body = bodies.installation(asked.org.name, keys.app_id, keys.permissions, keys.suspended)
    return Response(200, {}, body)


@ROUTES.add("POST", "/app/installations/{installation_id}/access_tokens")
def mint_token(asked: Asked) -> Response:
    found(int(asked.target.params["installation_id"]) == bodies.INSTALLATION_ID)
    keys = asked.keys
    found(keys.installed)
    if keys.suspended:
        raise Refusal(403, "This installation has been suspended")
    token, expiry = keys.mint()
    body = {"token": token, "expires_at": bodies.stamp(expiry), "permissions": keys.permissions}
    return Response(201, {}, body)


@ROUTES.add("GET", *_both("/actions/variables/{name}"))
def get_variable(asked: Asked) -> Response:
    variable = _variable(asked)
    return asked.shown(zlib.crc32(ascii(variable).encode()), lambda: variable)


@ROUTES.add("PATCH", *_both("/actions/variables/{name}"))
def update_variable(asked: Asked) -> Response:
    variable = _variable(asked)
    changes = {"value": asked.field("value", str), "updated_at": bodies.stamp(now())}
    asked.scope.variables[variable["name"]] = variable | changes
    return _NO_CONTENT


@ROUTES.add("POST", *_both("/actions/variables"))
def create_variable(asked: Asked) -> Response:
    variables, name = asked.scope.variables, asked.field("name", str).upper()
    variable = {"name": name, "value": asked.field("value", str)}
    if not asked.target.repository:
        variable["visibility"] = asked.field("visibility", str)
    if not _VARIABLE_NAME.fullmatch(name):
        raise Refusal(422, "A name has letters, digits and _, and starts with no digit or GITHUB_.")
    if name in variables:
        raise Refusal(409, "Already exists - Variable already exists")
    variables[name] = variable | dict.fromkeys(("created_at", "updated_at"), bodies.stamp(now()))
    return Response(201, {}, {})


def _variable(asked: Asked) -> Json:
    return found(asked.scope.variables.get(asked.target.params["name"].upper()))
