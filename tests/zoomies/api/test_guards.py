"""What holds for every route, walked from the OpenAPI document."""

import json
import re

import jsonschema
import trio

from actors.model.frames import JoinRequest
from actors.model.host import Machine
from actors.model.tokens import digest
from transport.link.client import join
from transport.link.protocol import JOIN_PATH, REPORT_PATH
from zoomies.api.front import LARGEST_BODY

ODD_VALUES = [None, True, -1, 1e300, 10**30, "", "\0", "x" * 3000, [], [[]], {}, {"a": {}}]
ODD_BODIES = [b"{", b"[]", b"null", b"\xff", b'{"a":NaN}', b'{"name":"\\ud800"}', b'{"a":' * 9999]
ODD_WORDS = ["%00", "%FF", "..%2F", "-1", "9" * 30, "9" * 5000, "1e999", "%F0%9F%90%95"]


async def operations(daemon):
    document = await daemon.call("GET", "/openapi.json")
    return document, [
        (method.upper(), path.removeprefix("/api/v1"), operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if path != "/api/v1/events"  # Its answer never ends.
    ]


async def busy_fleet(daemon):
    """The name of one of each thing, by its path."""
    await daemon.pool(env={"KEY": "a pool's secret"}, docker_mode="dind")
    await daemon.call("PATCH", "/settings", {"runners.env": {"KEY": "the fleet's secret"}})
    await daemon.call("POST", "/routes", {"name": "linux", "members": ["ci", "large"]})
    await daemon.call("PATCH", "/settings", {"github.api_base_url": daemon.github.url})
    await daemon.join(capacity=2)
    job = await daemon.job_is(daemon.github.queue(["ci"]), "in_progress")
    (token,) = await daemon.items("/join-tokens")
    begun = {"target": "other", "browser_url": daemon.url, "api_url": daemon.github.url}
    return {
        "connections": (await daemon.call("POST", "/connections", begun))["state"],
        "installations": "acme",
        "pools": "ci",
        "routes": "linux",
        "hosts": "one",
        "runners": job["runner"],
        "jobs": str(job["id"]),
        "join-tokens": token["id"],
        "settings": "runners.env",
    }


def filled(path, names):
    return re.sub(r"\{\w+\}", names.get(path.split("/")[1], "x"), path)


async def test_every_path_but_the_health_checks_needs_an_api_token(daemon):
    join_token = (await daemon.call("POST", "/join-tokens"))["token"]
    joined = await join(daemon.url, JoinRequest(token=join_token, name="a", machine=Machine()))
    _, known = await operations(daemon)
    calls = [(method, "/api/v1" + filled(path, {})) for method, path, _ in known]
    calls += [("GET", it) for it in ("/api/v1/openapi.json", "/api/v1/nothing", "/metrics", "/mcp")]
    for headers in ({}, {"authorization": f"Bearer {joined.agent_token}"}):
        for method, path in calls:
            reply = await daemon.http.request(method, path, headers=headers)
            assert (reply.status_code, reply.json()["error"]["code"]) == (401, "unauthorized")
    for path in ("/healthz", "/readyz"):
        assert (await daemon.http.get(path)).status_code == 200


async def test_the_agents_routes_take_only_their_own_tokens(daemon):
    admin = {"authorization": f"Bearer {daemon.controller.token}"}
    assert (await daemon.http.post(REPORT_PATH, headers=admin)).status_code == 401
    request = {"token": daemon.controller.token, "name": "a", "machine": {}}
    assert (await daemon.http.post(JOIN_PATH, json=request)).status_code == 401
    request["token"] = (await daemon.call("POST", "/join-tokens"))["token"]
    joined = (await daemon.http.post(JOIN_PATH, json=request)).json()
    assert (await daemon.http.post(JOIN_PATH, json=request | {"name": "b"})).status_code == 401

    agent = {"authorization": f"Bearer {joined['agent_token']}"}
    assert (await daemon.http.post(REPORT_PATH, headers=agent, content=b"junk")).status_code == 422
    await daemon.call("DELETE", "/hosts/a")
    assert (await daemon.http.post(REPORT_PATH, headers=agent)).status_code == 401


async def test_every_reading_fits_its_schema_and_holds_no_secret(daemon):
    names = await busy_fleet(daemon)
    snapshot, keys = daemon.fleet.snapshot, daemon.github.keys
    secrets = [keys.token, keys.webhook_secret, "a pool's secret", "the fleet's secret"]
    secrets += [daemon.controller.token, digest(daemon.controller.token), *snapshot.hosts_by_token]
    secrets += [it.token_hash for it in snapshot.join_tokens.values()]
    secrets += [it.jit_config for it in daemon.github.runners.values()]
    document, known = await operations(daemon)
    for method, path, operation in known:
        if method == "GET" and path.endswith(".csv"):
            text = (await daemon.api.get(path)).text
            assert not [it for it in secrets if it in text], path
        elif method == "GET":
            shown = await daemon.call("GET", filled(path, names))
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            jsonschema.validate(shown, schema | {"components": document["components"]})
            assert not [it for it in secrets if it in json.dumps(shown)], path


async def test_the_document_gives_the_real_models_and_every_reference_resolves(daemon):
    document, _ = await operations(daemon)
    schemas = document["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/([\w-]+)", json.dumps(document))) <= set(schemas)
    assert schemas["PoolSpec"]["required"] == ["name"]
    assert "max_runners" in schemas["PoolSpecPatch"]["properties"]


async def test_no_input_is_answered_with_a_500(daemon):
    names = await busy_fleet(daemon)
    document, known = await operations(daemon)
    settings = [it["key"] for it in await daemon.items("/settings")]
    valid = {"/pools": {"name": "new"}, "/installations": {"target": "b", "webhook_secret": "s"}}

    async def attempt(method, path, **request):
        reply = await daemon.api.request(method, path, **request)
        assert reply.status_code < 500, (method, path, request)
        assert reply.is_success or set(reply.json()["error"]) == {"code", "message", "field"}

    for method, path, operation in sorted(known, key=lambda it: it[0] == "DELETE"):
        here = filled(path, names)
        for word in ODD_WORDS:
            if "{" in path:
                await attempt(method, re.sub(r"\{\w+\}", word, path))
            for it in operation.get("parameters", ()):
                if it["in"] == "query":
                    await attempt(method, f"{here}?{it['name']}={word}")
        if body := operation.get("requestBody"):
            model = body["content"]["application/json"]["schema"].get("$ref", "").rpartition("/")[2]
            keys = (
                document["components"]["schemas"][model]["properties"] if model else settings[::6]
            )
            for content in ODD_BODIES:
                await attempt(method, here, content=content)
            for key in keys if path != "/pools/validate" else ():
                for value in ODD_VALUES:
                    await attempt(method, here, json=valid.get(path, {}) | {key: value})


async def test_a_body_past_the_limit_or_an_unknown_path_gets_a_plain_refusal(daemon):
    assert (await daemon.api.post("/pools", content=b" " * (LARGEST_BODY + 1))).status_code == 413
    assert (await daemon.api.get("/nothing")).json()["error"]["code"] == "not_found"
    assert (await daemon.api.put("/pools")).status_code == 405
    error = (await daemon.api.get("/jobs?limit=501")).json()["error"]
    assert (error["code"], error["field"]) == ("invalid", "limit")


async def test_a_connection_that_is_not_http_harms_no_other(daemon):
    port = int(daemon.url.rpartition(":")[2])
    upgrade = b"GET / HTTP/1.1\r\nHost: x\r\nUpgrade: h2c\r\nHTTP2-Settings: \xff\r\n\r\n"
    for junk in (b"\x16\x03\x01hello\r\n\r\n", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\njunk", upgrade):
        async with await trio.open_tcp_stream("127.0.0.1", port) as stream:
            await stream.send_all(junk)
            await stream.receive_some()
        assert (await daemon.http.get("/healthz")).status_code == 200


async def test_a_mistyped_parameter_is_refused_and_changes_nothing(daemon):
    tables = {"pools": [{"name": "ci"}]}
    reply = await daemon.api.post("/fleet-file", params={"dryrun": True}, json=tables)
    assert (reply.status_code, "dry_run" in reply.text) == (422, True)
    assert not daemon.fleet.snapshot.pools
