"""The stand-in's records as GitHub's JSON, with every field that GitHub's schema requires.

Bodies share their constant parts, and nobody changes one once it is made.
"""

import time
from functools import lru_cache

from zoomies.sim.github.hook import Delivery
from zoomies.sim.github.records import Group, Job, Json, Repo, Run, Runner

WEB = "https://github.invalid"
API = "https://api.github.invalid"
INSTALLATION_ID = 1
_SHA = "0" * 40
_EPOCH = "2020-01-01T00:00:00Z"
_DATES = {"created_at": _EPOCH, "updated_at": _EPOCH}
_ACCOUNT_LINKS = (
    "avatar events followers following gists organizations received_events repos starred "
    "subscriptions"
)
_REPO_LINKS = (
    "archive assignees blobs branches clone collaborators comments commits compare contents "
    "contributors deployments downloads events forks git git_commits git_refs git_tags hooks "
    "issue_comment issue_events issues keys labels languages merges milestones notifications "
    "pulls releases ssh stargazers statuses subscribers subscription svn tags teams trees"
)
_REPO_COUNTS = "forks forks_count open_issues open_issues_count stargazers_count watchers size"
_REPO_FLAGS = "fork disabled has_downloads has_issues has_pages has_projects has_wiki"


@lru_cache(maxsize=256)
def stamp(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def _links(url: str, names: str) -> Json:
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


@lru_cache
def _account(login: str) -> Json:
    return _links(f"{API}/users/{login}", _ACCOUNT_LINKS) | {
        "id": 1,
        "node_id": "O_1",
        "login": login,
        "type": "Organization",
        "html_url": f"{WEB}/{login}",
        "gravatar_id": "",
        "site_admin": False,
    }


def repository(repo: Repo) -> Json:
    return _repository(repo.id, repo.name, repo.public, repo.archived, repo.pushed_at)


@lru_cache(maxsize=2048)
def _repository(id: int, full_name: str, public: bool, archived: bool, pushed_at: float) -> Json:
    owner, _, name = full_name.partition("/")
    return {
        **_links(f"{API}/repos/{full_name}", _REPO_LINKS),
        **dict.fromkeys(_REPO_COUNTS.split(), 0),
        **dict.fromkeys(_REPO_FLAGS.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **_DATES,
        "id": id,
        "node_id": f"R_{id}",
        "name": name,
        "full_name": full_name,
        "owner": _account(owner),
        "html_url": f"{WEB}/{full_name}",
        "private": not public,
        "visibility": "public" if public else "private",
        "archived": archived,
        "default_branch": "main",
        "watchers_count": 0,
        "pushed_at": stamp(pushed_at),
    }


def run(it: Run) -> Json:
    repo = repository(it.repo)
    links = "jobs logs check_suite cancel rerun artifacts workflow"
    return _links(f"{repo['url']}/actions/runs/{it.id}", links) | {
        "id": it.id,
        "node_id": f"WFR_{it.id}",
        "name": it.workflow,
        "display_title": it.workflow,
        "workflow_id": 1,
        "path": ".github/workflows/ci.yml",
        "run_number": it.id,
        "run_attempt": it.attempt,
        "event": "push",
        "status": it.status,
        "conclusion": _conclusion(it),
        "head_branch": "main",
        "head_sha": _SHA,
        "head_commit": None,
        "pull_requests": [],
        "html_url": f"{repo['html_url']}/actions/runs/{it.id}",
        "created_at": stamp(it.created_at),
        "updated_at": stamp(it.created_at),
        "repository": repo,
        "head_repository": repo,
    }


def _conclusion(run: Run) -> str | None:
    if run.status != "completed":
        return None
    ends = {job.conclusion for job in run.jobs}
    return next((end for end in ("failure", "cancelled") if end in ends), "success")


def job(it: Job) -> Json:
    if it.body is not None:
        return it.body
    repo, run_id, runner = it.run.repo.name, it.run.id, it.runner
    it.body = {
        "id": it.id,
        "node_id": f"CR_{it.id}",
        "run_id": run_id,
        "run_attempt": it.attempt,
        "workflow_name": it.run.workflow,
        "name": it.name,
        "labels": list(it.labels),
        "status": it.status,
        "conclusion": it.conclusion,
        "created_at": stamp(it.created_at),
        # GitHub fills this in even while the job is queued.
        "started_at": stamp(it.created_at if it.started_at is None else it.started_at),
        "completed_at": None if it.completed_at is None else stamp(it.completed_at),
        "runner_id": runner.id if runner else None,
        "runner_name": runner.name if runner else None,
        "runner_group_id": runner.group_id if runner else None,
        "runner_group_name": "Default" if runner else None,
        "steps": [],
        "head_branch": "main",
        "head_sha": _SHA,
        "url": f"{API}/repos/{repo}/actions/jobs/{it.id}",
        "run_url": f"{API}/repos/{repo}/actions/runs/{run_id}",
        "check_run_url": f"{API}/repos/{repo}/check-runs/{it.id}",
        "html_url": f"{WEB}/{repo}/actions/runs/{run_id}/job/{it.id}",
    }
    return it.body


def job_event(it: Job) -> Json:
    repo = repository(it.run.repo)
    return {
        "action": it.status,
        "workflow_job": job(it),
        "repository": repo,
        "sender": repo["owner"],
    }


def runner(it: Runner) -> Json:
    return {
        "id": it.id,
        "name": it.name,
        "os": "unknown",
        "status": "online" if it.online else "offline",
        "busy": it.busy,
        "ephemeral": it.ephemeral,
        "labels": [{"name": label} for label in it.labels],
    }


def installation(organisation: str, app_id: int, permissions: Json, suspended: bool) -> Json:
    return _links(f"{API}/app/installations/{INSTALLATION_ID}", "access_tokens html") | {
        **_DATES,
        "id": INSTALLATION_ID,
        "app_id": app_id,
        "app_slug": "stand-in",
        # The schema wants the fields of both a user and an enterprise here.
        "account": _account(organisation) | _DATES | {"name": organisation, "slug": organisation},
        "target_id": 1,
        "target_type": "Organization",
        "repository_selection": "all",
        "repositories_url": f"{API}/installation/repositories",
        "permissions": permissions,
        "events": ["workflow_job"],
        "single_file_name": None,
        "suspended_at": _EPOCH if suspended else None,
        "suspended_by": None,
    }


def app(organisation: str, app_id: int, manifest: Json, origin: str) -> Json:
    return _DATES | {
        "id": app_id,
        "node_id": f"A_{app_id}",
        "slug": "stand-in",
        "name": manifest["name"],
        "description": manifest.get("description"),
        "owner": _account(organisation),
        "external_url": manifest["url"],
        "html_url": f"{origin}/apps/stand-in",
        "permissions": manifest["default_permissions"],
        "events": manifest["default_events"],
    }


def group(it: Group) -> Json:
    return {
        "id": it.id,
        "name": it.name,
        "default": it.id == 1,
        "inherited": False,
        "visibility": it.visibility,
        "allows_public_repositories": it.public,
        "runners_url": f"{API}/runner-groups/{it.id}/runners",
    }


def delivery(it: Delivery) -> Json:
    return {
        "id": it.id,
        "guid": it.guid,
        "delivered_at": stamp(it.at),
        "redelivery": it.again,
        "duration": 0.1,
        "status": "OK" if 200 <= it.status < 300 else "failed to connect to host",
        "status_code": it.status,
        "event": "workflow_job",
        "action": it.payload["action"],
        "installation_id": INSTALLATION_ID,
        "repository_id": it.payload["repository"]["id"],
    }
