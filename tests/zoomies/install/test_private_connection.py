"""Whom a joining machine trusts, and what it sends before it does."""

import json
import sys

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from actors.model.errors import Invalid, Refused
from tests.daemon import open_daemon, until
from zoomies.agent.identity import read_identity
from zoomies.agent.program import run_agent
from zoomies.install.own_key import own_key
from zoomies.install.route import Route, checked_url, with_tls

PIPE = """
import os, socket, sys, threading
far = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
def back():
    while chunk := far.recv(65536):
        os.write(1, chunk)
threading.Thread(target=back, daemon=True).start()
with open(sys.argv[2], "ab", 0) as seen:
    while chunk := os.read(0, 65536):
        seen.write(chunk)
        far.sendall(chunk)
"""


async def join(daemon, folder, url, token, *more):
    words = ("--no-service", "--state-dir", folder, "--backend", "process", *more)
    return await daemon.cli(
        "agent", "join", url, "--token", token, *words, ZOOMIES_ROOT=str(folder)
    )


async def states(daemon):
    return [it["state"] for it in await daemon.items("/join-tokens")]


async def test_a_pipe_carries_the_link_and_sees_no_secret(daemon, tmp_path, monkeypatch):
    monkeypatch.setenv("ZOOMIES_ROOT", str(tmp_path))
    (script := tmp_path / "pipe.py").write_text(PIPE)
    via = f"{sys.executable} -S {script} {daemon.url.rpartition(':')[2]} {tmp_path / 'seen'}"
    made, folder = await daemon.call("POST", "/join-tokens"), tmp_path / "agent"
    nowhere = "https://127.0.0.1:1"
    unpinned = await join(daemon, folder, nowhere, made["token"], "--via", via)
    assert unpinned.status == 2 and "private join token" in unpinned.err
    assert (await join(daemon, folder, nowhere, made["private_token"], "--via", via)).status == 0

    identity = read_identity(folder)
    await run_agent(identity, folder, {}, lambda: until((folder / "agent-up").exists))
    assert [it["healthy"] for it in await daemon.items("/hosts")] == [True]
    seen = (tmp_path / "seen").read_bytes()
    assert len(seen) > 1000 and b"zoojoin_" not in seen and b"zooagent_" not in seen


async def test_a_wrong_pin_keeps_the_token_and_the_machine_as_they_were(daemon, tmp_path):
    made, folder = await daemon.call("POST", "/join-tokens"), tmp_path / "new" / "agent"
    for token, status, cause in (
        (f"{made['token']}.{'0' * 64}", 1, "not the one that this join token pins"),
        (made["private_token"][:-1], 2, "cut short"),
    ):
        ran = await join(daemon, folder, daemon.url, token)
        assert ran.status == status and cause in ran.err
    assert await states(daemon) == ["open"] and not folder.parent.exists()


async def test_a_pinned_route_trusts_no_other_key(daemon, tmp_path):
    theirs = Route(with_tls(daemon.url), own_key(tmp_path).certificate, pinned=True)
    with pytest.raises(Refused, match="not trusted"):
        await trio.to_thread.run_sync(theirs.fetch, "/healthz")


async def test_a_certificate_needs_an_authority_or_the_word_insecure(daemon, tmp_path):
    token, url = (await daemon.call("POST", "/join-tokens"))["token"], with_tls(daemon.url)
    folder, authority = tmp_path / "agent", tmp_path / "ca.pem"
    ran = await join(daemon, folder, url, token)
    assert ran.status == 1 and "--ca-file" in ran.err
    authority.write_text("no certificate")
    assert (await join(daemon, folder, url, token, "--ca-file", authority)).status == 2
    authority.write_text(own_key(daemon.state_dir).certificate)  # It names no address.
    assert "mismatch" in (await join(daemon, folder, url, token, "--ca-file", authority)).err
    assert await states(daemon) == ["open"]
    assert (await join(daemon, folder, url, token, "--insecure")).status == 0


async def test_an_authority_is_trusted_for_the_names_that_it_signed(tmp_path):
    (state := tmp_path / "state").mkdir()
    key, authority = tmp_path / "key.pem", tmp_path / "ca.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ca"
    make += f" -addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {authority}"
    await trio.run_process(make.split(), capture_stderr=True)
    (state / "tls-key.pem").write_text(key.read_text() + authority.read_text())
    async with open_daemon(state) as daemon:
        token, url = (await daemon.call("POST", "/join-tokens"))["token"], with_tls(daemon.url)
        ran = await join(daemon, tmp_path / "agent", url, token, "--ca-file", authority)
        assert ran.status == 0, ran.err


def test_plain_http_to_another_machine_takes_the_word_insecure():
    with pytest.raises(Invalid, match="plain HTTP"), Route("http://ci.test:8080").opened():
        pass
    for route in (Route("http://ci.test", insecure=True), Route("http://[::1]:8080")):
        with route.opened() as url:
            assert url == route.url


async def test_the_line_is_a_private_one_wherever_the_other_would_be_plain_http(daemon):
    local = await daemon.call("POST", "/join-tokens")
    assert "." not in local["token"] and "own machine" in local["note"]
    plain = await daemon.call("POST", "/join-tokens", url="http://ci.test:8080")
    assert plain["command"] == plain["commands"]["private"] and plain["note"] is None
    assert plain["token"] == plain["private_token"] and "https://ci.test:8080" in plain["command"]
    await daemon.call("PATCH", "/settings", {"server.external_url": "https://ci.test"})
    public = await daemon.call("POST", "/join-tokens")
    assert public["command"].startswith("curl -fsSL https://ci.test/install.sh | sh -s --")
    refused = await daemon.api.post("/join-tokens", params={"url": "https://a'; calc; '"})
    assert refused.status_code == 422 and len(await states(daemon)) == 3


async def test_a_host_joins_again_as_itself_and_another_cannot_take_its_name(daemon, tmp_path):
    async def joined(folder, kind, *more):
        token = (await daemon.call("POST", "/join-tokens"))[kind]
        return await join(daemon, tmp_path / folder, daemon.url, token, "--json", *more)

    first = await joined("one", "token", "--name", "box")
    assert json.loads((await joined("one", "private_token")).out) == json.loads(first.out)
    other = await joined("two", "token", "--name", "box")
    assert other.status == 1 and "has joined already" in other.err
    assert sorted(await states(daemon)) == ["open", "used", "used"]
    assert not (tmp_path / "two").exists()


async def test_of_joins_that_race_on_one_token_one_wins(daemon):
    token, statuses = (await daemon.call("POST", "/join-tokens"))["token"], []

    async def race(name):
        asked = {"token": token, "name": name, "machine": {}}
        statuses.append((await daemon.http.post("/api/v1/agent/join", json=asked)).status_code)

    async with trio.open_nursery() as nursery:
        for name in "abcd":
            nursery.start_soon(race, name)
    assert sorted(statuses) == [200, 401, 401, 401] and len(await daemon.items("/hosts")) == 1


@given(st.text(st.sampled_from("ab.:/[]'\" $`;\n1"), max_size=12))
def test_an_address_holds_nothing_that_a_shell_would_act_on(rest):
    try:
        url = checked_url(f"https://{rest}")
    except Invalid:
        return
    assert not set(url) & set("'\" $`;\n")
