"""The client's requests and the stand-in's replies, against GitHub's published schema."""

import json
from urllib.parse import parse_qsl, urlsplit

import jsonschema
import pytest

from actors.model.connection import Connection
from actors.model.platform import Platform
from actors.model.ports.github import Rejected, Repository
from tests.transport.github.clients import Pair
from transport.github import manifest
from zoomies.sim.github.admin_endpoints import ROUTES

APP = Repository("acme/app")
# The schema at hand leaves these out. A reply is checked against the component that it should be.
UNDESCRIBED = {
    "GET /orgs/{org}/repos": "repository",
    "GET /repos/{owner}/{repo}": "repository",
    "POST /orgs/{org}/actions/runner-groups": "runner-groups-org",
    "PATCH /orgs/{org}/actions/runner-groups/{runner_group_id}": "runner-groups-org",
    "POST /actions/runner-registration": None,
    "GET /repos/actions/runner/releases/tags/{tag}": None,
}
SETTING_UP = {"POST /app-manifests/{code}/conversions", "PATCH /app/hook/config"}


def with_nulls(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema needs "or null"."""
    if isinstance(node, list):
        return [with_nulls(item) for item in node]
    if not isinstance(node, dict):
        return node
    plain = {key: with_nulls(value) for key, value in node.items()}
    return {"anyOf": [plain, {"type": "null"}]} if node.get("nullable") is True else plain


class Schema:
    def __init__(self, document):
        self.document = with_nulls(document)

    def resolved(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self.document["components"][kind][name]

    def check(self, value, schema):
        jsonschema.Draft4Validator(schema | {"components": self.document["components"]}).validate(
            value
        )

    def check_body(self, value, described):
        if content := self.resolved(described).get("content"):
            self.check(value, content["application/json"]["schema"])
        else:
            assert value is None

    def check_exchange(self, endpoint, request, response):
        method, path = endpoint.split()
        operation = self.document["paths"][path][method.lower()]
        parameters = {it["name"]: it for it in map(self.resolved, operation.get("parameters", ()))}
        for name, text in parse_qsl(urlsplit(request.url).query):
            schema = parameters[name]["schema"]
            self.check(text if schema["type"] == "string" else json.loads(text), schema)
        if request.body is not None or operation.get("requestBody", {}).get("required"):
            self.check_body(request.body, operation["requestBody"])
        if response.status < 300 or str(response.status) in operation["responses"]:
            self.check_body(response.body, operation["responses"][str(response.status)])


@pytest.fixture(scope="module")
def schema(shared):
    return Schema(json.loads((shared / "github/openapi.json").read_bytes()))


@pytest.mark.parametrize("target", ["acme", "acme/app"])
@pytest.mark.parametrize("app", [False, True])
async def test_every_request_and_reply_fits(schema, app, target):
    pair = Pair(app=app, target=target, hook_id=None if app else 1)
    client, github = pair.client, pair.github
    busy, idle = await client.register("a", ["x"], 1), await client.register("b", ["x"], 1)
    github.connect(busy.jit_config)
    jobs = [github.queue(["x"], run_id=1, waiting=n == 3) for n in range(4)]
    github.cancel(jobs[2])
    github.cancel(github.queue(["x"]))
    await client.runners("a")
    await client.deregister(busy.id)
    await client.deregister(idle.id)
    await client.download(Platform("linux", "x64"), "2.335.1")
    await client.repositories()
    await client.runs(APP, "in_progress")
    await client.runs(APP, "completed")
    await client.run_jobs(APP, 1)
    await client.job(APP, jobs[0].id)
    await client.set_variable("A", "1", None)
    await client.set_variable("A", "2", None)
    await client.variable("A", None)
    await administer(pair, jobs)
    for call, (request, response) in zip(pair.pacer.admitted, pair.traffic, strict=True):
        if not call.service:
            assert ROUTES.find(request.method, request.url).endpoint == call.endpoint
            check(schema, call.endpoint, request, response)
    untried = set(ROUTES.endpoints) - {it.endpoint for it in pair.pacer.admitted} - SETTING_UP
    assert not {it for it in untried if applies(it, app, target)}


def applies(endpoint, app, target):
    """Whether such an installation has any use for the endpoint."""
    organisation, path = target == "acme", endpoint.split()[1]
    if path.startswith("/app/") or path.endswith("/installation"):
        return app and (path.startswith("/app/") or path.startswith("/orgs") == organisation)
    if path in ("/installation/repositories", "/orgs/{org}/repos"):
        return organisation and app == path.startswith("/installation")
    if "/hooks/" in path or (endpoint.startswith("GET") and path.endswith("/variables")):
        return not app and path.startswith("/orgs") == organisation
    if "/actions/runs" in path or "/actions/jobs" in path or path.startswith("/actions"):
        return True
    return path.startswith("/orgs") == organisation


async def administer(pair, jobs):
    client, admin, github = pair.client, pair.client.admin, pair.github
    await admin.missing(["runners", "jobs", "variables"], thorough=True)
    await client.exists(1)
    await client.exists(404)
    await client.enrolment(["x"], "")
    await client.sets.named("a")
    if pair.organisation:
        await admin.open_group(await admin.create_group("zoomies", False), True)
        await admin.groups()
    for _ in range(101):
        github.hook.send(github.payload(jobs[0]))
    await admin.redeliver((await admin.deliveries(0))[-1].id)
    with pytest.raises(Rejected):
        await admin.rerun_job(APP.name, jobs[0].id)
    for job in jobs:
        github.finish(job, "failure")
    await admin.run(APP.name, 1)
    await admin.rerun_failed(APP.name, 1)
    github.finish(alone := github.queue(["y"]), "failure")
    await admin.rerun_job(APP.name, alone.id)


def check(schema, endpoint, request, response):
    if endpoint not in UNDESCRIBED:
        schema.check_exchange(endpoint, request, response)
    elif (component := UNDESCRIBED[endpoint]) and response.status != 304:
        body = response.body[0] if isinstance(response.body, list) else response.body
        schema.check(body, {"$ref": f"#/components/schemas/{component}"})


async def test_the_manifest_flows_requests_and_replies_fit(schema):
    pair = Pair(app=True)
    asked = {"target": "acme", "browser_url": "http://b", "id": "abcd", "by": "", "expires_at": 0}
    pair.github.keys.manifests["c"] = json.loads(manifest.manifest(Connection(**asked), "/", "/"))
    await manifest.convert(pair.send, pair.github.url, "c")
    await manifest.share_secret(pair.send, pair.github.installation(app=True))
    endpoints = [ROUTES.find(it.method, it.url).endpoint for it, _ in pair.traffic]
    assert set(endpoints) == SETTING_UP
    for endpoint, exchange in zip(endpoints, pair.traffic, strict=True):
        schema.check_exchange(endpoint, *exchange)


async def test_every_webhook_fits(schema):
    github, payloads = Pair().github, []
    github.watchers.append(lambda job: payloads.append(github.payload(job)))
    job = github.queue(["x"], waiting=True)
    github.approve(job)
    github.connect(github.register("r", ["x"]).jit_config)
    github.finish(job)
    assert [it["action"] for it in payloads] == ["waiting", "queued", "in_progress", "completed"]
    for payload in payloads:
        hook = schema.document["x-webhooks"][f"workflow-job-{payload['action'].replace('_', '-')}"]
        schema.check_body(payload, hook["post"]["requestBody"])
        with pytest.raises(jsonschema.ValidationError):
            schema.check_body(payload | {"workflow_job": {"id": 1}}, hook["post"]["requestBody"])
