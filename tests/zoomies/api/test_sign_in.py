"""Accounts, sessions, and what keeps another site from acting through a browser."""

import pytest
import trio

from actors.config import users
from actors.model.errors import Denied, Invalid
from tests.daemon import open_daemon
from zoomies.api import attempts
from zoomies.api.browser import Visit, _csrf_of
from zoomies.api.errors import Turned
from zoomies.api.reception import Reception

PASSWORD = "correct horse battery"


def reception_of(daemon):
    return Reception(daemon.fleet, daemon.controller.store.listings)


async def signed_in(daemon, name="ann", role="operator"):
    await daemon.call("POST", "/users", {"name": name, "password": PASSWORD, "role": role})
    return await reception_of(daemon).sign_in(name, PASSWORD, "here")


def sent(cookie, **headers):
    return {"cookie": f"other=1; zoomies_session={cookie}"} | {
        key.replace("_", "-"): value for key, value in headers.items()
    }


async def test_the_first_link_makes_one_platform_account_even_when_raced(daemon):
    reception = reception_of(daemon)
    token = reception.first_link("http://x").removeprefix("http://x/welcome?token=")
    with pytest.raises(Denied):
        await reception.create_first("guess", "eve", PASSWORD, "here")
    with pytest.raises(Invalid, match="password: must have 12"):
        await reception.create_first(token, "ann", "short", "here")
    made = []

    async def claim(name):
        try:
            made.append(await reception.create_first(token, name, PASSWORD, "here"))
        except Denied:
            made.append(None)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(claim, "ann")
        nursery.start_soon(claim, "bob")
    (cookie,) = filter(None, made)
    caller = reception.by_cookie(cookie)
    assert (caller.role, reception.first_link("http://x")) == ("platform", None)
    assert (await daemon.api.delete(f"/users/{caller.user.name}")).status_code == 409


async def test_a_session_outlives_a_restart_and_neither_it_nor_the_password_is_stored(tmp_path):
    async with open_daemon(tmp_path) as daemon:
        assert "/welcome?token=" in daemon.controller.first_link
        cookie = await signed_in(daemon)
        (user,) = daemon.fleet.snapshot.users.values()
        assert user.password_hash.startswith("$argon2id$")
    stored = b"".join(it.read_bytes() for it in tmp_path.iterdir() if it.is_file())
    assert not [it for it in (cookie, PASSWORD, user.password_hash) if it.encode() in stored]
    async with open_daemon(tmp_path) as daemon:
        reply = await daemon.http.get("/api/v1/me", headers=sent(cookie))
        assert reply.json() == {"name": "@ann", "role": "operator"}
        assert daemon.controller.first_link is None


async def test_a_session_follows_its_account(daemon, monkeypatch):
    reception, cookie = reception_of(daemon), await signed_in(daemon)
    other = await reception.sign_in("ANN", PASSWORD, "there")
    await daemon.call("PATCH", "/users/ann", {"role": "viewer"})
    caller, change = reception.by_cookie(cookie), {"password": PASSWORD + "!"}
    assert caller.role == "viewer"
    with pytest.raises(Invalid, match="current_password"):
        await reception.change_password(caller, change | {"current_password": "no"}, "here")
    await reception.change_password(caller, change | {"current_password": PASSWORD}, "here")
    assert (caller.stands, reception.by_cookie(other)) == (True, None)
    await reception.sign_out(caller)
    assert not reception.by_cookie(cookie)

    cookie = await reception.sign_in("ann", PASSWORD + "!", "here")
    await daemon.call("PATCH", "/users/ann", {"password": PASSWORD})
    assert not reception.by_cookie(cookie)
    cookie = await signed_in(daemon, "bob")
    await daemon.call("DELETE", "/users/bob")
    assert not reception.by_cookie(cookie)
    monkeypatch.setattr(users, "SESSION_LIFE", 0.0)
    assert not reception.by_cookie(await reception.sign_in("ann", PASSWORD, "here"))


async def test_a_change_by_cookie_needs_its_csrf_token_and_this_origin(daemon):
    cookie = await signed_in(daemon)
    csrf, pool = _csrf_of(cookie), {"name": "ci"}
    for headers in (
        {},
        {"x_csrf_token": _csrf_of("another")},
        {"x_csrf_token": csrf, "origin": "https://elsewhere.example"},
        {"x_csrf_token": csrf, "origin": "null"},
        {"x_csrf_token": csrf, "sec_fetch_site": "same-site"},
    ):
        for path in ("/api/v1/pools", "/sign-out"):
            reply = await daemon.http.post(path, json=pool, headers=sent(cookie, **headers))
            assert reply.status_code == 403, (path, headers)
    own = sent(cookie, x_csrf_token=csrf, origin=daemon.url)
    assert (await daemon.http.post("/api/v1/pools", json=pool, headers=own)).status_code == 201
    assert (await daemon.http.post("/mcp", headers=own)).status_code == 401
    forged = await daemon.http.post("/sign-in", headers={"sec-fetch-site": "cross-site"})
    assert forged.status_code == 403


async def test_a_page_sends_a_stranger_to_sign_in_and_answers_carry_the_policy(daemon):
    reply = await daemon.http.get("/jobs?pool=a")
    assert (reply.status_code, reply.headers["location"]) == (
        303,
        "/sign-in?next=%2Fjobs%3Fpool%3Da",
    )
    for it in (reply, await daemon.api.get("/status"), await daemon.http.get("/api/v1/status")):
        assert "default-src 'none'" in it.headers["content-security-policy"]
        assert it.headers["x-content-type-options"] == "nosniff"
    cookie = Visit(None, None, "", "here", https=True).set_cookie("x")
    assert {"HttpOnly", "SameSite=Lax", "Secure"} <= set(cookie.split("; "))


async def test_guesses_are_cut_off_without_locking_the_owner_out(daemon):
    await signed_in(daemon)
    reception = reception_of(daemon)
    for name in ("nobody", *["ann"] * attempts.MOST_FOR_PAIR):
        with pytest.raises(Denied, match="the name or the password is wrong"):
            await reception.sign_in(name, "a guess", "there")
    with pytest.raises(Turned, match="try again in 15m"):
        await reception.sign_in("Ann", PASSWORD, "there")
    assert await reception.sign_in("ann", PASSWORD, "here")


def test_attempts_are_limited_by_address_and_by_name_until_they_age():
    seen = attempts.Attempts()
    for n in range(attempts.MOST_FOR_ADDRESS):
        seen.begin(f"name-{n}", "one", 0.0)
    for n in range(attempts.MOST_FOR_NAME):
        seen.begin("ann", f"address-{n}", 0.0)
    for attempt in (("new", "one"), ("ann", "new")):
        with pytest.raises(Turned):
            seen.begin(*attempt, attempts.WINDOW - 1)
    seen.begin("ann", "one", attempts.WINDOW)
