"""Who may do what: every route against every role, and the ways round a role that must fail."""

import inspect
import pkgutil
import re
from importlib import import_module

import pytest

from actors.model.accounts import ROLES
from actors.model.errors import Forbidden
from zoomies.api import caller as callers
from zoomies.api import operations
from zoomies.api.reception import Reception

PASSWORD = "correct horse battery"
# Any other GET is a viewer's, and any other change is an operator's.
FOR_ADMINS = re.compile(
    r"\w+ /(users|tokens|join-tokens|connections|bundle)\b.*"
    r"|(POST|PATCH|DELETE) /(installations|settings|fleet-file|updates)\b.*(?<!/verify)"
    r"|DELETE /hosts/\{id\}|POST /hosts/\{id\}/update"
)


def bearer(token):
    return {"authorization": f"Bearer {token}"}


async def token_for(daemon, role, **fields):
    made = await daemon.call("POST", "/tokens", {"name": f"a-{role}", "role": role} | fields)
    return bearer(made["token"])


async def status_of(daemon, method, path, headers):
    async with daemon.http.stream(method, path, headers=headers) as reply:
        return reply.status_code


async def test_every_route_admits_exactly_the_roles_that_it_should(daemon):
    tokens = {role: await token_for(daemon, role) for role in ROLES}
    document = await daemon.call("GET", "/openapi.json")
    routes = [(it.upper(), path) for path, methods in document["paths"].items() for it in methods]
    routes += [("GET", "/api/v1/openapi.json"), ("GET", "/metrics"), ("POST", "/mcp")]
    wrong = []
    for method, path in routes:
        least = "viewer" if method == "GET" or path == "/mcp" else "operator"
        least = "admin" if FOR_ADMINS.fullmatch(f"{method} {path[7:]}") else least
        here = re.sub(r"\{\w+\}", "1", path)
        for stranger in ({}, bearer("zoo_" + "0" * 40), {"cookie": "zoomies_session=x"}):
            assert await status_of(daemon, method, here, stranger) == 401, (method, path)
        for role, headers in tokens.items():
            status = await status_of(daemon, method, here, headers)
            allowed = ROLES.index(role) >= ROLES.index(least)
            if status in (401, 500) or (status != 403) != allowed:
                wrong.append((method, path, role, status))
    assert len(routes) > 70
    assert not wrong


def test_every_operation_names_its_role():
    found = [
        (f"{module.__name__}.{name}", getattr(it, "role", None))
        for info in pkgutil.iter_modules(operations.__path__)
        for module in [import_module(f"{operations.__name__}.{info.name}")]
        for name, it in vars(module).items()
        if inspect.isfunction(it) and it.__module__ == module.__name__ and name[0] != "_"
        if "caller" in inspect.signature(it).parameters
    ]
    assert len(found) > 60
    assert not [name for name, role in found if role not in ROLES]


async def test_an_operation_that_names_no_role_cannot_act_even_for_an_admin(daemon):
    secret = (await daemon.call("POST", "/tokens", {"name": "a", "role": "admin"}))["token"]
    caller = Reception(daemon.fleet, daemon.controller.store.listings).by_token(secret)
    with pytest.raises(Forbidden):
        await caller.edit(lambda draft: draft.audit("x", "y"))


async def test_an_admin_cannot_reach_the_platform_role(daemon):
    admin = await token_for(daemon, "admin")
    await token_for(daemon, "platform")
    await daemon.call("POST", "/users", {"name": "root", "password": PASSWORD, "role": "platform"})
    await daemon.call("POST", "/users", {"name": "ann", "password": PASSWORD})
    for method, path, body in (
        ("POST", "/tokens", {"name": "up", "role": "platform"}),
        ("POST", "/users", {"name": "up", "password": PASSWORD, "role": "platform"}),
        ("PATCH", "/users/ann", {"role": "platform"}),
        ("PATCH", "/users/root", {"password": PASSWORD + "!"}),
        ("PATCH", "/users/root", {"role": "viewer"}),
        ("DELETE", "/users/root", None),
        ("DELETE", "/tokens/a-platform", None),
    ):
        reply = await daemon.api.request(method, path, json=body, headers=admin)
        assert reply.status_code == 403, (method, path, body)
    assert (await daemon.api.patch("/users/ann", json={"role": "admin"}, headers=admin)).is_success


async def test_a_platform_setting_is_kept_from_an_admin_by_either_way_in(daemon, monkeypatch):
    monkeypatch.setattr(callers, "PLATFORM_SETTINGS", ("metrics.public",))
    admin, file = await token_for(daemon, "admin"), {"metrics": {"public": True}}
    reply = await daemon.api.patch("/settings", json={"metrics.public": True}, headers=admin)
    assert reply.status_code == 403
    assert (await daemon.api.post("/fleet-file", json=file, headers=admin)).status_code == 403
    await daemon.call("POST", "/fleet-file", file)
    reply = await daemon.api.patch("/settings", json={"metrics.public": None}, headers=admin)
    assert reply.status_code == 403


async def test_a_token_stops_when_it_is_deleted_or_expires_and_its_changes_are_audited(daemon):
    operator, brief = await token_for(daemon, "operator"), {"ttl": "0.001s"}
    expired = await token_for(daemon, "viewer", **brief)
    assert (await daemon.api.post("/pools", json={"name": "ci"}, headers=operator)).is_success
    await daemon.call("DELETE", "/tokens/a-operator")
    for headers in (operator, expired):
        assert (await daemon.api.get("/status", headers=headers)).status_code == 401
    assert [(it["kind"], it["by"]) for it in await daemon.items("/audit", limit=3)] == [
        ("token.delete", "admin"),
        ("pool.create", "a-operator"),
        ("token.create", "admin"),
    ]
    assert await daemon.call("GET", "/me") == {"name": "admin", "role": "platform"}
    assert (await daemon.api.delete("/tokens/admin")).status_code == 409
    for name in ("controller", "Admin", "@ann"):
        assert not (await daemon.api.post("/tokens", json={"name": name})).is_success


async def test_the_second_of_two_edits_from_one_version_is_refused(daemon):
    version = (await daemon.pool())["version"]
    await daemon.call("PATCH", "/pools/ci", {"max_runners": 9}, version=version)
    late = await daemon.api.patch(f"/pools/ci?version={version}", json={"max_runners": 2})
    assert (late.status_code, late.json()["error"]["code"]) == (409, "pool.changed")
    pool = await daemon.call("GET", "/pools/ci")
    assert (pool["max_runners"], pool["version"]) == (9, version + 1)
