"""Requests that Schemathesis draws from the OpenAPI document, with a fixed seed, get no 500."""

import json

import schemathesis
import trio
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from tests.zoomies.api.test_guards import busy_fleet
from zoomies.api.operations import agents

EXAMPLES = 4  # Of each kind, for each operation.
ENDLESS = "/api/v1/events"


def stay_here(value, url):
    """The controller would call a drawn address, so each becomes the stand-in's."""
    if isinstance(value, dict):
        return {k: url if k.endswith("url") else stay_here(it, url) for k, it in value.items()}
    return value


async def test_no_drawn_request_is_answered_with_a_500(daemon, monkeypatch):
    monkeypatch.setattr(agents, "CHECK_PATIENCE", 0.1)  # A pretend host runs no checks.
    names, github = await busy_fleet(daemon), daemon.github.url
    schema = schemathesis.openapi.from_dict(await daemon.call("GET", "/openapi.json"))
    operations = [it.ok() for it in schema.get_all_operations()]
    cases = []
    for operation in sorted(operations, key=lambda it: it.method == "delete"):
        for mode in GenerationMode if operation.path != ENDLESS else ():
            cases += await trio.to_thread.run_sync(drawn, operation, mode)
    assert len(cases) > 3 * len(operations)
    for number, case in enumerate(cases):
        if number % 2 and (name := names.get(case.path.split("/")[3])):
            case.path_parameters = dict.fromkeys(case.path_parameters or (), name)
        request = case.as_transport_kwargs(base_url=daemon.url)
        body = stay_here(request.get("json"), github)
        if case.path.endswith("/fleet-file"):  # A real one would unset github.api_base_url.
            request["params"] = (request.get("params") or {}) | {"dry_run": True}
        reply = await daemon.api.request(
            case.method, request["url"], params=request.get("params"), content=json.dumps(body)
        )
        assert reply.status_code < 500, (case.method, reply.url, body)


def drawn(operation, mode):
    cases = []

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def draw(case):
        cases.append(case)

    draw()
    return cases
