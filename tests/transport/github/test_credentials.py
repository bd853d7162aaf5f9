import pytest
import trio
from pydantic import SecretStr

from actors.model.errors import Invalid
from actors.model.ports.github import Rejected, Repository, Unavailable
from tests.transport.github.clients import Pair
from transport.github.credentials import check_private_key
from transport.github.messages import Response
from zoomies.sim.github import StandInGitHub

MINT = "POST /app/installations/{installation_id}/access_tokens"


async def many(call):
    async with trio.open_nursery() as nursery:
        for _ in range(20):
            nursery.start_soon(call)


async def test_many_calls_share_one_renewal_early_or_after_a_401(autojump_clock):
    pair = Pair(app=True)
    pair.github.latency = 1
    await many(pair.client.runners)
    await trio.sleep(3400)
    await many(pair.client.runners)
    assert (pair.github.calls[MINT], 401 in pair.statuses) == (2, False)
    pair.github.keys.revoke_installation_tokens()
    await many(pair.client.runners)
    assert (pair.github.calls[MINT], pair.github.calls["GET /orgs/{org}/installation"]) == (3, 1)


async def test_many_calls_share_one_failed_renewal(autojump_clock):
    pair = Pair(app=True)
    pair.github.latency, pair.github.down = 1, True

    async def fail():
        with pytest.raises(Unavailable):
            await pair.client.runners()

    await many(fail)
    assert pair.statuses == [503]
    pair.github.down = False
    assert await pair.client.runners() == []


async def test_a_token_serves_on_while_its_early_renewal_fails(autojump_clock):
    pair = Pair(app=True)
    await pair.client.runners()
    await trio.sleep(3400)
    pair.intercept = lambda request: request.method == "POST" and Response(502, {})
    await many(pair.client.runners)
    assert sorted(pair.statuses[3:]) == [304] * 20 + [502]


async def test_a_second_401_is_final():
    pair = Pair(app=True)
    pair.intercept = lambda request: "runners" in request.url and Response(401, {})
    with pytest.raises(Rejected, match="still installed"):
        await pair.client.runners()
    assert pair.statuses == [200, 201, 401, 201, 401]


async def test_an_app_that_was_installed_again_is_found_again():
    pair = Pair(app=True)
    await pair.client.runners()
    pair.github.keys.revoke_installation_tokens()
    replies = iter([Response(404, {})])
    pair.intercept = lambda request: request.method == "POST" and next(replies, None)
    await pair.client.runners()
    assert pair.statuses[3:] == [401, 404, 200, 201, 304]


async def test_an_app_that_is_not_installed_is_not_taken_for_a_missing_job_or_runner():
    client = Pair(app=True, target="other").client
    with pytest.raises(Rejected, match="Install the App on other"):
        await client.job(Repository("other/app"), 1)
    with pytest.raises(Rejected, match="Install the App on other"):
        await client.deregister(1)


@pytest.mark.parametrize(("ahead", "complaint"), [(-300, "300 s ahead of"), (900, "900 s behind")])
async def test_a_little_skew_is_borne_and_more_is_named(autojump_clock, ahead, complaint):
    pair = Pair(app=True)
    pair.github.keys.clock_ahead = -45
    await pair.client.runners()
    pair.github.keys.clock_ahead = ahead
    await trio.sleep(3600)
    with pytest.raises(Rejected, match=complaint):
        await pair.client.runners()


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        ({"app": True, "app_id": 2}, "App's id"),
        ({"app": True, "private_key": SecretStr("junk")}, "RSA private key"),
        ({"token": SecretStr("junk")}, "give the installation a new one"),
    ],
)
async def test_a_wrong_credential_is_named(wrong, fix):
    with pytest.raises(Rejected, match=fix):
        await Pair(**wrong).client.runners()


def test_only_a_whole_rsa_key_passes_the_check():
    pem = StandInGitHub().keys.private_key
    check_private_key(pem)
    for bad in ("", "\ud800", pem[:200] + pem[400:]):
        with pytest.raises(Invalid, match="private_key"):
            check_private_key(bad)
