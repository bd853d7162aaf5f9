import trio

from actors.runtime import set_clock
from transport.github.messages import Request
from transport.github.webhooks import parse, signed_by
from zoomies.sim.github import Limits, StandInGitHub

RUNNERS = "/orgs/acme/actions/runners"


def call(github, method="GET", path=RUNNERS, body=None, token=None, etag=""):
    headers = {"authorization": f"Bearer {token or github.keys.token}", "if-none-match": etag}
    return github.handle(Request(method, github.url + path, headers, body))


def register(github, name):
    body = {"name": str(name), "labels": ["x"], "runner_group_id": 1}
    return call(github, "POST", f"{RUNNERS}/generate-jitconfig", body)


async def test_writes_and_reads_are_limited_in_any_minute(autojump_clock):
    github = StandInGitHub(limits=Limits())
    register(github, "first")
    await trio.sleep(45)
    replies = [register(github, n) for n in range(180)]
    assert [it.status for it in replies] == [201] * 179 + [403]
    assert replies[-1].headers["retry-after"] == "15"
    await trio.sleep(15)
    assert [register(github, name).status for name in "ab"] == [201, 403]
    assert [call(github).status for _ in range(901)] == [200] * 900 + [403]
    assert github.refusals.total() == 3


async def test_registrations_are_limited_in_any_five_minutes(autojump_clock):
    github = StandInGitHub(limits=Limits(writes=2_000))
    replies = [register(github, n) for n in range(1_501)]
    assert (len(github.runners), replies[-1].headers["retry-after"]) == (1_500, "300")


async def test_the_hourly_quota_spares_a_304_and_comes_back(autojump_clock):
    set_clock(1_000)
    github = StandInGitHub(limits=Limits(hourly=2))
    etag = call(github).headers["etag"]
    assert [call(github, etag=etag).status for _ in range(3)] == [304] * 3
    assert call(github).headers["x-ratelimit-remaining"] == "0"
    refused = call(github)
    assert (refused.status, refused.headers["x-ratelimit-reset"]) == (403, "4600")
    await trio.sleep(3600)
    assert call(github).status == 200


async def test_about_half_of_the_failed_writes_take_effect():
    github = StandInGitHub(seed=1)
    github.failure_rate = 1
    assert {register(github, n).status for n in range(200)} == {502}
    assert 70 < len(github.runners) < 130


async def test_nothing_takes_effect_while_it_is_down():
    github = StandInGitHub()
    github.down = True
    assert (register(github, "r").status, github.runners) == (503, {})


async def test_an_installation_token_lasts_an_hour(autojump_clock):
    github = StandInGitHub()
    token, _ = github.keys.mint()
    assert call(github, token=token).status == 200
    assert call(github, path="/orgs/acme/installation", token=token).status == 401
    await trio.sleep(3600)
    assert call(github, token=token).status == 401


async def test_a_webhook_is_signed_and_tells_of_the_job():
    github = StandInGitHub()
    headers, body = github.webhook(github.queue(["x"], id=9, repository="site"))
    assert signed_by(github.keys.webhook_secret, body, headers["x-hub-signature-256"])
    news = parse(headers["x-github-event"], body, headers["content-type"])
    assert (news.id, news.repository, news.status, news.public) == (9, "acme/site", "queued", False)
