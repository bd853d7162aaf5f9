"""Faults of GitHub's API and of the way to it, as they were met in the field."""

import pytest
import trio

from actors.config import installations, settings
from actors.model.ports.github import Unavailable
from actors.runtime import now
from tests.installed import as_app, intercept, problems, reinstall, status
from transport.github.messages import Response

MINT = "POST /app/installations/{installation_id}/access_tokens"


async def test_nothing_is_called_or_killed_before_a_rate_limit_resets(yard):
    asked, limited = [], []

    async def limit(request):
        asked.append(now())
        if limited and now() < limited[0]:
            quota = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(limited[0])}
            return Response(403, quota, {"message": "API rate limit exceeded"})
        return None

    await intercept(yard, limit)
    await yard.host()
    await yard.pool(max_runners=8)
    running = yard.queue()
    await yard.started()
    limited.append(now() + 480)
    jobs = yard.queue(count=3)
    await yard.wait(1)
    asked.clear()
    await yard.wait(478)
    assert not asked
    assert "rate limit" in problems(yard)["installation.rate_limited"]
    assert (running.status, {it.status for it in jobs}) == ("in_progress", {"queued"})
    await yard.wait(7)
    assert {it.status for it in (running, *jobs)} == {"in_progress"}
    assert "installation.rate_limited" not in problems(yard)


async def test_an_apps_token_is_renewed_before_it_expires_and_once_after_a_401(yard):
    refused = []

    async def watch(request):
        response = await yard.github.send(request)
        refused.extend([request] * (response.status == 401))
        return response

    await intercept(yard, watch)
    await as_app(yard)
    await yard.host()
    await yard.pool()
    await yard.wait(2 * 3600)
    assert (yard.github.calls[MINT], refused) == (3, [])
    yard.github.keys.revoke_installation_tokens()
    job = yard.queue()
    await yard.started()
    assert (job.status, yard.github.calls[MINT], len(refused)) == ("in_progress", 4, 1)


async def test_calls_that_hang_are_a_problem_until_they_answer(yard):
    hanging = [True]

    async def hang(request):
        if hanging:
            await trio.sleep(30)
            raise Unavailable("Cannot reach GitHub: no answer within 30 s.")

    await yard.host()
    await yard.pool()
    await intercept(yard, hang)
    job = yard.queue()
    await yard.wait(150)
    assert "no answer within" in problems(yard)["installation.unhealthy"]
    hanging.clear()
    await yard.wait(90)
    assert job.status == "in_progress"
    assert "installation.unhealthy" not in problems(yard)


async def test_a_sweep_with_nothing_to_ask_does_not_end_an_outage(yard):
    down = [True]

    async def refuse(request):
        if down:
            raise Unavailable("Cannot reach GitHub: no route.")

    await yard.edit(settings.change, {"github.poll_fallback": False})
    await intercept(yard, refuse)
    await yard.wait(20)
    for _ in range(60):
        await yard.wait(5)
        assert "no route" in status(yard).error
    down.clear()
    await yard.wait(90)
    assert not problems(yard)


async def test_a_sweep_that_does_not_end_is_reported_as_stalled(yard):
    async def stall(request):
        if "/repos?" in request.url:
            await trio.sleep(1000)

    await intercept(yard, stall)
    await yard.wait(901)
    assert "installation.polling_stalled" in problems(yard)


@pytest.mark.parametrize(("fast", "served"), [(45, True), (300, False)])
async def test_a_slightly_fast_clock_is_borne_and_a_worse_one_is_named(yard, fast, served):
    yard.github.keys.clock_ahead = -fast
    await as_app(yard)
    await yard.host()
    await yard.pool()
    job = yard.queue()
    await yard.wait(20)
    assert (job.status == "in_progress") == served
    assert served or "clock is 300 s ahead" in problems(yard)["installation.unhealthy"]


async def crowded(yard):
    """250 runners, with our busy one and our idle one on the third page."""
    for number in range(248):
        yard.github.register(f"theirs-{number}", ["theirs"])
    await yard.host()
    await yard.pool(min_runners=2)
    job = yard.queue()
    await yard.started()
    assert yard.states() == ["busy", "idle"]
    return job, yard.running()


async def test_runners_on_a_listings_third_page_are_not_taken_for_orphans(yard):
    job, ours = await crowded(yard)
    await yard.wait(700)
    assert yard.github.calls["GET /orgs/{org}/actions/runners"] >= 6
    assert not yard.github.calls["GET /orgs/{org}/actions/runners/{runner_id}"]
    assert (job.status, yard.running(), len(yard.github.runners)) == ("in_progress", ours, 250)


@pytest.mark.parametrize("page", [Response(502, {}), Response(200, {}, {"runners": []})])
async def test_a_failed_or_partial_listing_marks_nothing(yard, page):
    async def spoil(request):
        return page if "/runners?" in request.url and "page=3" in request.url else None

    await intercept(yard, spoil)
    job, ours = await crowded(yard)
    await yard.wait(700)
    assert (job.status, yard.running(), len(yard.github.runners)) == ("in_progress", ours, 250)


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://git.example.test/api/v3", "https://git.example.test"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
    ],
)
async def test_every_call_goes_to_the_installations_own_github(yard, api, web):
    requests = []

    async def note(request):
        requests.append(request)

    await as_app(yard, api_url=api)
    await intercept(yard, note)
    await yard.host()
    await yard.pool()
    await yard.pool("set", scale_set=True)
    jobs = yard.queue(), yard.queue("set")
    await yard.wait(70)
    assert {it.status for it in jobs} == {"in_progress"}
    rest = [it for it in requests if "/_actions/" not in it.url]
    assert all(it.url.startswith(f"{api}/") for it in rest)
    assert any(it.url.endswith("/access_tokens") for it in rest)
    assert [it.body["url"] for it in rest if "runner-registration" in it.url] == [f"{web}/acme"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"suspended": True}, "suspended"),
        ({"installed": False}, "Install the App on acme"),
        ({"app_id": 2}, "Check the App's id"),
    ],
)
async def test_a_broken_app_is_named_while_another_installation_goes_on(yard, fault, cause):
    keys = yard.github.keys
    await as_app(yard)
    fields = {k: it for k, it in yard.github.installation(target="acme/site") if k != "id"}
    other = await yard.edit(installations.add, fields)
    await yard.host()
    await yard.pool(installation="acme")
    await yard.pool("site", installation=other.id)
    sound = {key: getattr(keys, key) for key in fault}
    vars(keys).update(fault)
    yard.fleet.access_changed(yard.installation.id)
    theirs, ours = yard.queue("site", repository="site"), yard.queue()
    await yard.wait(40)
    assert cause in problems(yard)["installation.unhealthy"]
    assert (theirs.status, ours.status) == ("in_progress", "queued")
    vars(keys).update(sound)
    yard.fleet.access_changed(yard.installation.id)
    await yard.wait(60)
    assert (ours.status, status(yard).error) == ("in_progress", "")


@pytest.mark.parametrize("app", [False, True])
async def test_the_probe_names_each_missing_permission(yard, app):
    yard.github.repository("app")
    await (as_app(yard) if app else reinstall(yard))
    granted, keys = yard.github.keys.permissions, yard.github.keys
    keys.permissions = {"metadata": "read", "organization_self_hosted_runners": "read"}
    await yard.fleet.probe(yard.installation.id)
    assert status(yard).missing == ("organization_self_hosted_runners: write", "actions: read")
    assert "actions: read" in problems(yard)["installation.permissions_missing"]
    keys.permissions = granted
    await yard.wait(125)
    assert not [it for it in problems(yard) if it.startswith("installation.")]


async def test_a_probe_and_groups_that_github_does_not_serve_stop_no_job(yard):
    async def unknown(request):
        if "runner-groups" in request.url or "per_page=1" in request.url.split("&")[0][-10:]:
            return Response(404, {}, {"message": "Not Found"})
        return None

    await intercept(yard, unknown)
    await yard.host()
    await yard.pool(runner_group="gpu")
    job = yard.queue()
    await yard.started()
    assert (job.status, job.runner.group_id) == ("in_progress", 1)
