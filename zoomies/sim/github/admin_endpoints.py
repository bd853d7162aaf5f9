"""The stand-in's REST endpoints for setting up and for second tries."""

from urllib.parse import urlsplit

from transport.github.messages import Response
from zoomies.sim.github import bodies
from zoomies.sim.github.endpoints import ORG, REPO, ROUTES
from zoomies.sim.github.hook import HOOK_ID
from zoomies.sim.github.records import Group, Job, Run
from zoomies.sim.github.refusal import Refusal
from zoomies.sim.github.routing import Asked, found
from zoomies.sim.github.service import ROOT

__all__ = ["ROUTES"]  # With these added to the others.

_GROUPS = ORG + "/actions/runner-groups"
_HOOKS = ("/app/hook", ORG + "/hooks/{hook_id}", REPO + "/hooks/{hook_id}")


@ROUTES.add("GET", _GROUPS)
def list_groups(asked: Asked) -> Response:
    found(asked.scope)
    groups = [*asked.org.groups.values()]
    return asked.listing(hash(repr(groups)), "runner_groups", lambda: groups, bodies.group)


@ROUTES.add("POST", _GROUPS)
def create_group(asked: Asked) -> Response:
    found(asked.scope)
    groups, name = asked.org.groups, asked.field("name", str)
    if any(it.name.lower() == name.lower() for it in groups.values()):
        raise Refusal(409, f"A runner group named {name} already exists.")
    group = asked.org.group(name, public=asked.field("allows_public_repositories", bool))
    return Response(201, {}, bodies.group(group))


@ROUTES.add("PATCH", _GROUPS + "/{runner_group_id}")
def update_group(asked: Asked) -> Response:
    found(asked.scope)
    group: Group = found(asked.org.groups.get(int(asked.target.params["runner_group_id"])))
    group.name = asked.field("name", str)
    group.public = asked.field("allows_public_repositories", bool)
    asked.org.line_up_again()
    return Response(200, {}, bodies.group(group))


@ROUTES.add("POST", *(it + "/actions/runners/registration-token" for it in (ORG, REPO)))
def registration_token(asked: Asked) -> Response:
    token, expiry = asked.keys.issue_pass("registration", asked.scope)
    return Response(201, {}, {"token": token, "expires_at": bodies.stamp(expiry)})


@ROUTES.add("POST", "/actions/runner-registration")
def connect_to_service(asked: Asked) -> Response:
    token = asked.request.headers.get("authorization", "").removeprefix("RemoteAuth ")
    scope, org = asked.keys.check_pass("registration", token), asked.org
    target = urlsplit(asked.field("url", str)).path.strip("/").lower()
    named = org.repositories.get(target)
    found(named.scope is scope if named else scope is org.scope and target == org.name.lower())
    admin, _ = asked.keys.issue_pass("admin", scope)
    return Response(200, {}, {"url": asked.target.origin + ROOT, "token": admin})


@ROUTES.add("GET", *(it + "/actions/runners/{runner_id}" for it in (ORG, REPO)))
def get_runner(asked: Asked) -> Response:
    runner = found(asked.org.runners.get(int(asked.target.params["runner_id"])))
    found(runner.scope is asked.scope)
    return Response(200, {}, bodies.runner(runner))


@ROUTES.add("GET", *(it + "/actions/variables" for it in (ORG, REPO)))
def list_variables(asked: Asked) -> Response:
    variables = [*asked.scope.variables.values()]
    return asked.listing(hash(repr(variables)), "variables", lambda: variables, dict)


@ROUTES.add("GET", REPO + "/actions/runs/{run_id}")
def get_run(asked: Asked) -> Response:
    run = _run(asked)
    return asked.shown(run.version, lambda: bodies.run(run))


@ROUTES.add("POST", REPO + "/actions/jobs/{job_id}/rerun")
def rerun_job(asked: Asked) -> Response:
    job = found(asked.org.jobs.get(int(asked.target.params["job_id"])))
    found(job.run.repo is asked.repo)
    return _rerun(asked, job.run, [job])


@ROUTES.add("POST", REPO + "/actions/runs/{run_id}/rerun-failed-jobs")
def rerun_failed_jobs(asked: Asked) -> Response:
    run = _run(asked)
    return _rerun(asked, run, [it for it in run.jobs if it.conclusion == "failure"])


def _run(asked: Asked) -> Run:
    run = found(asked.org.runs.get(int(asked.target.params["run_id"])))
    found(run.repo is asked.repo)
    return run


def _rerun(asked: Asked, run: Run, jobs: list[Job]) -> Response:
    if run.status != "completed":
        raise Refusal(403, "The workflow run containing this job is already running")
    if not jobs or any(it.attempt != run.attempt for it in jobs):
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    asked.org.rerun(jobs)
    return Response(201, {}, {})


@ROUTES.add("GET", *(it + "/deliveries" for it in _HOOKS))
def list_deliveries(asked: Asked) -> Response:
    found(int(asked.target.params.get("hook_id", HOOK_ID)) == HOOK_ID)
    target, size = asked.target, asked.page().stop
    before = int(target.query.get("cursor", 2**63))
    older = [it for it in reversed(asked.hook.deliveries) if it.id < before]
    headers = {}
    if len(older) > size:
        query = f"per_page={size}&cursor={older[size - 1].id}"
        headers["link"] = f'<{target.origin}{target.path}?{query}>; rel="next"'
    return Response(200, headers, [bodies.delivery(it) for it in older[:size]])


@ROUTES.add("POST", *(it + "/deliveries/{delivery_id}/attempts" for it in _HOOKS))
def redeliver(asked: Asked) -> Response:
    id = int(asked.target.params["delivery_id"])
    earlier = found(next((it for it in asked.hook.deliveries if it.id == id), None))
    asked.hook.send(earlier.payload, earlier)
    return Response(202, {}, {})


@ROUTES.add("POST", "/app-manifests/{code}/conversions")
def convert_manifest(asked: Asked) -> Response:
    keys = asked.keys
    manifest = found(keys.manifests.pop(asked.target.params["code"], None))
    keys.permissions, keys.installed = manifest["default_permissions"], False
    secrets = {
        "client_id": "Iv1.standin",
        "client_secret": "unused",
        "pem": keys.private_key,
        "webhook_secret": keys.webhook_secret or None,
    }
    app = bodies.app(asked.org.name, keys.app_id, manifest, asked.target.origin)
    return Response(201, {}, app | secrets)


@ROUTES.add("PATCH", "/app/hook/config")
def configure_hook(asked: Asked) -> Response:
    asked.keys.webhook_secret = asked.field("secret", str)
    return Response(200, {}, {"content_type": "json", "secret": "********"})
