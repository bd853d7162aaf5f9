import re

from starlette.routing import Route

from actors.model.accounts import reaches
from tests.daemon import until
from tests.zoomies.web.visitor import HOSTILE, PASSWORD, stranger, visitor_as
from zoomies.web.app import web_app

ROUTES = [it for it in web_app().routes if isinstance(it, Route) and it.path != "/live"]
OPEN = ("/sign-in", "/welcome")
# Written out, so that a page that loses its role is noticed.
ADMINS = r"/hosts/(new|tokens/.*|.*/(update|delete))|/installations/.+|/settings/(access|.*s/.+)"
OPERATORS = r"/(hosts|pools|routes)/(new|\{id\}/\w+)|/runners/.*/(drain|delete)"


def role_of(path):
    ranked = (("admin", ADMINS), ("operator", OPERATORS), ("viewer", ".*"))
    return next(role for role, paths in ranked if re.fullmatch(paths, path))


async def furnish(daemon):
    """One of everything, each with a stranger's name. Returns the ids, by the start of a path."""
    await daemon.join(HOSTILE, capacity=2)
    host = (await daemon.items("/hosts"))[0]
    await daemon.call("PATCH", f"/hosts/{host['id']}", {"labels": {HOSTILE: HOSTILE}})
    pool = await daemon.pool(HOSTILE, labels=["ci", HOSTILE], env={"KEY": "hush-hush"})
    route = await daemon.call("POST", "/routes", {"name": HOSTILE, "members": [HOSTILE, "far"]})
    job = daemon.github.queue(["ci"], name=HOSTILE, workflow=HOSTILE)
    stuck = daemon.github.queue(["self-hosted", "gpu", HOSTILE], name=HOSTILE)
    await daemon.job_is(job, "in_progress")
    await daemon.job_is(stuck, "queued")
    return {
        "/hosts/tokens": (await daemon.call("POST", "/join-tokens"))["id"],
        "/hosts": host["id"],
        "/pools": pool["id"],
        "/routes": route["id"],
        "/runners": (await daemon.items("/runners"))[0]["id"],
        "/jobs": str(stuck.id),
        "/installations": (await daemon.items("/installations"))[0]["id"],
        "/settings/users": (await daemon.items("/users"))[0]["id"],
        "/settings/tokens": (await daemon.items("/tokens"))[0]["id"],
    }


def address(route, ids):
    id = next((it for start, it in ids.items() if route.path.startswith(start)), "")
    return route.path.replace("{id}", id).replace("{round:int}", "1")


async def test_every_page_draws_with_strangers_names_as_text_and_no_secret(daemon, owner):
    ids = await furnish(daemon)
    paths = [address(it, ids) for it in ROUTES if "GET" in it.methods and it.path not in OPEN]
    paths += [f"/settings?section={it}" for it in type(daemon.fleet.snapshot.settings).model_fields]
    showing = 0
    for path in paths:
        page = await owner.open(path)
        assert page.status == 200, path
        if path.endswith("/log"):
            assert (HOSTILE in page.html, page.kind) == (True, "text/plain; charset=utf-8")
            continue
        assert "<img src=x" not in page.html, path
        assert not re.search(r" style=|<style|<script>|<[^>]* on\w+=\"", page.html), path
        for secret in ("hush-hush", daemon.github.keys.token, daemon.github.keys.webhook_secret):
            assert secret not in page.html, path
        showing += "&lt;img src=x" in page.html
    assert showing > 20


async def test_every_page_and_action_is_refused_below_its_role(daemon, owner):
    ids = await furnish(daemon)
    guarded = [(it, role_of(it.path)) for it in ROUTES if it.path not in OPEN]
    for role in ("viewer", "operator"):
        async with visitor_as(daemon, role) as visitor:
            for route, needed in guarded:
                path, allowed = address(route, ids), reaches(role, needed)
                if "GET" in route.methods:
                    assert (await visitor.open(path)).status == (200 if allowed else 403), path
                if "POST" in route.methods and not allowed:
                    assert (await visitor.send(path)).status == 403, path
            assert (await visitor.send("/settings", {"scheduler.interval": "3s"})).status == 403
    async with stranger(daemon.url) as nobody:
        for route, _ in guarded:
            for method in route.methods:
                reply = await nobody.http.request(method, address(route, ids))
                assert reply.headers["location"].startswith("/sign-in"), route.path


async def test_a_viewer_is_offered_no_button_that_would_be_refused(daemon, owner):
    ids = await furnish(daemon)
    async with visitor_as(daemon, "viewer") as viewer:
        for path in (
            "/",
            "/hosts",
            f"/hosts/{ids['/hosts']}",
            f"/pools/{ids['/pools']}",
            "/routes",
        ):
            page = await viewer.open(path)
            assert re.findall(r'action="([^"]+)"', page.html) == ["/sign-out"]
            for link in set(re.findall(r'href="(/[^"#]*)', page.html)):
                assert (await viewer.open(link.replace("&amp;", "&"))).status == 200, link


async def test_every_action_answers_for_what_is_there_and_for_what_is_not(daemon, owner):
    ids = await furnish(daemon)
    actions = [it for it in ROUTES if "POST" in it.methods and it.path not in (*OPEN, "/sign-out")]
    for route in sorted(actions, key=lambda it: it.path.endswith("/delete")):
        if "{id}" in route.path:
            missing = await owner.send(address(route, dict.fromkeys(ids, "nothing")))
            assert missing.status in (404, 422), route.path
        if not route.path.endswith("/check"):  # A pretend agent makes no health checks.
            assert (await owner.send(address(route, ids))).status < 500, route.path


async def test_a_bad_address_gets_a_page_that_says_so(daemon, owner):
    assert (await daemon.http.get("/static/none.css")).status_code == 404  # With no session.
    for path in ("/nowhere", "/jobs/1", "/jobs/x", "/jobs/" + "9" * 19, "/jobs?pool=none"):
        page = await owner.open(path)
        assert (page.status, "Not found" in page.words) == (404, True), path
    for query in ("page=-1", "page=" + "9" * 40, "page=999999999", "status=%00", "repository=%ff"):
        assert (await owner.open(f"/jobs?{query}")).status == 200, query


async def test_signing_in_leads_back_only_to_our_own_pages(daemon, owner):
    async with stranger(daemon.url) as visitor:
        wrong = await visitor.send("/sign-in", name="ada", password="not it, not it at all")
        assert (wrong.wrong, wrong.value("name")) == (["password"], "ada")
        assert "not it" not in wrong.html
        for wanted, led in (("/jobs?page=2", "/jobs?page=2"), ("//a.invalid", "/"), ("/\\a", "/")):
            assert (
                await visitor.send("/sign-in", name="ada", password=PASSWORD, next=wanted)
            ).to == led
        assert (await visitor.http.get(daemon.controller.first_link)).status_code == 403


async def test_the_live_stream_tells_of_a_change_and_ends_with_the_session(daemon, owner):
    async with owner.http.stream("GET", "/live") as stream:
        events = (it async for it in stream.aiter_lines() if it.startswith("data:"))
        await anext(events), await anext(events)
        await daemon.pool()
        assert "config" in await until(lambda: anext(events))
        await owner.send("/sign-out")
        assert len([it async for it in events]) <= 1


async def test_a_setting_is_saved_alone_and_an_emptied_one_goes_back(daemon, owner):
    await daemon.call("PATCH", "/settings", {"runners.env": {"KEY": "hush-hush"}})
    path = "/settings?section=runners"
    wrong = await owner.send(path, {"runners.default_cpus": "lots"})
    assert (wrong.wrong, wrong.value("runners.default_cpus")) == (["runners.default_cpus"], "lots")
    await owner.send(path, {"runners.default_cpus": "3", "runners.env": "KEY=\r\nMORE=1"})
    assert daemon.fleet.snapshot.settings.runners.env == {"KEY": "hush-hush", "MORE": "1"}
    assert set(daemon.fleet.snapshot.stored_settings) == {"runners.env", "runners.default_cpus"}
    await owner.send(path, {"runners.default_cpus": ""})
    assert set(daemon.fleet.snapshot.stored_settings) == {"runners.env"}
