import html
import json
import re

import httpx
import pytest
import trio

from tests.daemon import open_daemon, until
from zoomies.cli import connect, init

WARM = "--warm-schedule", "sat 03:00-03:01=1", "--time-zone", "Europe/London"


async def click_through(url):
    """As a browser would. Returns the manifest that it posted, and the last reply."""
    async with httpx.AsyncClient(trust_env=False) as browser:
        page = (await browser.get(url)).text
        action, value = map(html.unescape, re.findall(r'(?:action|value)="([^"]*)"', page))
        back = (await browser.post(action, data={"manifest": value})).headers["location"]
        return action, json.loads(value), await browser.get(back)


@pytest.mark.parametrize("github_makes_a_secret", [True, False])
async def test_an_app_is_made_and_serves_a_job_with_no_secret_shown(
    tmp_path, github_makes_a_secret
):
    async with open_daemon(tmp_path) as daemon:
        github, keys = daemon.github, daemon.github.keys
        keys.webhook_secret *= github_makes_a_secret
        fields = {"target": "acme", "browser_url": daemon.url, "api_url": github.url}
        begun = await daemon.call(
            "POST", "/connections", fields | {"public_url": "https://ci.test"}
        )
        action, manifest, reply = await click_through(begun["url"])
        assert action == f"{github.url}/organizations/acme/settings/apps/new?state={begun['state']}"
        assert manifest["hook_attributes"] == {
            "url": "https://ci.test/webhooks/github",
            "active": True,
        }
        assert reply.headers["location"] == f"{github.url}/apps/stand-in/installations/new"
        assert (
            "Install the App" in (await daemon.call("POST", "/installations/acme/verify"))["error"]
        )
        keys.installed = True
        headers, body = github.signed("installation", {"action": "created"}, "1")
        await daemon.http.post("/webhooks/github", headers=headers, content=body)
        await until(lambda: len(github.groups) == 2)
        await daemon.join()
        await daemon.pool()
        await daemon.job_is(github.queue(["ci"]), "in_progress")
        shown = [await daemon.items(it) for it in ("/installations", "/audit", "/problems")]
        shown.append(await daemon.says("export"))
        assert shown[0][0]["healthy"]
        for secret in (keys.private_key.splitlines()[1], keys.webhook_secret, begun["state"]):
            assert secret not in str(shown)


@pytest.mark.parametrize("command", ["installations connect --target", "init --github"])
async def test_the_command_waits_for_the_app_and_a_scale_set_then_needs_no_webhook(
    tmp_path, monkeypatch, command
):
    links = []
    monkeypatch.setattr(init, "set_up_controller", lambda *_: daemon.url)  # It runs already.
    monkeypatch.setattr(connect, "LOOK_EVERY", 0.01)
    monkeypatch.setattr(connect, "warn", lambda text: links.extend(re.findall(r"http\S+", text)))

    async def person():
        await until(lambda: links)
        _, manifest, _ = await click_through(links[0])
        assert not manifest["hook_attributes"]["active"]
        await until(lambda: len(links) > 1)
        daemon.github.keys.installed = True

    async with open_daemon(tmp_path) as daemon:
        daemon.github_server.webhook_url = None
        async with trio.open_nursery() as nursery:
            nursery.start_soon(person)
            await daemon.says(*command.split(), "acme", "--api-url", daemon.github.url)
        assert (await daemon.json("installations", "get", "acme"))["credential"] == "app"
        await daemon.join()
        await daemon.says("pools", "create", "--name", "ci", "--scale-set", *WARM)
        assert '"sat 03:00-03:01" = 1' in await daemon.says("export")
        job = daemon.github.queue(["ci"])
        await until(lambda: job.status == "in_progress")
        daemon.github.keys.permissions = {"organization_self_hosted_runners": "write"}
        verified = await daemon.cli("installations", "verify", "acme")
        assert (verified.status, "actions: read" in verified.err) == (1, True)


async def test_a_wrong_state_code_or_target_is_refused_and_adds_nothing(daemon):
    fields = {"target": "other", "browser_url": daemon.url, "api_url": daemon.github.url}
    state = (await daemon.call("POST", "/connections", fields))["state"]
    guessed = await daemon.http.get("/github/connected", params={"state": "x", "code": "c"})
    assert (guessed.status_code, daemon.github.calls["POST /app-manifests/{code}/conversions"]) == (
        404,
        0,
    )
    spent = await daemon.http.get("/github/connected", params={"state": state, "code": "<b>"})
    assert (spent.status_code, "works once" in spent.text) == (409, True)
    for wrong, status in ({"target": "ACME"}, 409), ({"public_url": "http://localhost:80"}, 422):
        assert (await daemon.api.post("/connections", json=fields | wrong)).status_code == status
    assert len(await daemon.items("/installations")) == 1
