"""The client's requests and the stand-in's replies, against GitHub's published schema."""

import json
from urllib.parse import parse_qsl, urlsplit

import jsonschema
import pytest

from actors.model.platform import Platform
from actors.model.ports.github import Repository
from tests.transport.github.clients import Pair
from zoomies.sim.github.endpoints import ROUTES

APP = Repository("acme/app")
# The schema at hand leaves these out. Their bodies are checked as repositories.
UNDESCRIBED = {"GET /orgs/{org}/repos", "GET /repos/{owner}/{repo}"}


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
        parameters = {it["name"]: it for it in map(self.resolved, operation["parameters"])}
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
    pair = Pair(app=app, target=target)
    client, github = pair.client, pair.github
    busy, idle = await client.register("a", ["x"], 1), await client.register("b", ["x"], 1)
    github.connect(busy.jit_config)
    jobs = [github.queue(["x"], run_id=1, waiting=n == 3) for n in range(4)]
    github.cancel(jobs[2])
    github.cancel(github.queue(["x"]))
    await client.runners("a")
    await client.deregister(busy.id)
    await client.deregister(idle.id)
    await client.download(Platform("linux", "x64"))
    await client.repositories()
    await client.runs(APP, "in_progress")
    await client.runs(APP, "completed")
    await client.run_jobs(APP, 1)
    await client.job(APP, jobs[0].id)
    await client.set_variable("A", "1", None)
    await client.set_variable("A", "2", None)
    await client.variable("A", None)
    for call, (request, response) in zip(pair.pacer.admitted, pair.traffic, strict=True):
        assert ROUTES.find(request.method, request.url).endpoint == call.endpoint
        if call.endpoint in UNDESCRIBED:
            repository = response.body[0] if target == "acme" else response.body
            schema.check(repository, {"$ref": "#/components/schemas/repository"})
        else:
            schema.check_exchange(call.endpoint, request, response)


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
