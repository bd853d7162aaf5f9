import pytest
import trio
from pydantic import SecretStr

from actors.model.platform import Platform
from actors.model.ports.github import Answer, Listed, Need, Rejected, Repository, Unavailable
from actors.runtime import now
from tests.transport.github.clients import START, Pair
from transport.github.messages import Response
from transport.github.pages import Page, PageCache
from zoomies.sim.github import Limits

APP = Repository("acme/app")


@pytest.mark.parametrize("target", ["acme", "acme/app"])
@pytest.mark.parametrize("app", [False, True])
async def test_a_runner_is_registered_listed_and_removed_unless_busy(app, target):
    pair = Pair(app=app, target=target)
    client, github = pair.client, pair.github
    busy, idle = await client.register("a", ["x"], 1), await client.register("b", ["x"], 1)
    github.connect(busy.jit_config)
    github.queue(["x"])
    assert await client.runners("a") == [Listed(busy.id, "a", online=True, busy=True)]
    assert [await client.deregister(it.id) for it in (busy, idle, idle)] == [
        "busy",
        "removed",
        "absent",
    ]
    assert [(c.need, c.write, c.runner) for c in pair.pacer.admitted if c.runner] == [
        (Need.REGISTER, True, "a"),
        (Need.REGISTER, True, "b"),
    ]
    with pytest.raises(Rejected) as taken:
        await client.register("a", ["x"], 1)
    assert taken.value.status == 409


async def test_every_page_is_read_and_an_unchanged_listing_is_the_same_object():
    pair = Pair()
    runners = [pair.github.register(f"r{n}", ["x"]) for n in range(250)]
    first = await pair.client.runners()
    assert [it.id for it in first] == [it.id for it in runners]
    assert await pair.client.runners() is first
    assert pair.statuses == [200] * 3 + [304] * 3
    pair.github.connect(runners[-1].jit_config)
    assert (await pair.client.runners())[-1].online


async def test_a_listing_with_a_failed_page_raises():
    pair = Pair()
    for n in range(150):
        pair.github.register(f"r{n}", ["x"])
    pair.intercept = lambda request: "page=2" in request.url and Response(502, {})
    with pytest.raises(Unavailable, match="502"):
        await pair.client.runners()


async def test_a_change_on_a_later_page_alone_is_seen():
    pair = Pair()
    for n in range(150):
        pair.github.repository(f"r{n}")
    await pair.client.repositories()
    pair.github.repository("r149", public=True)
    assert (await pair.client.repositories())[-1].public
    assert pair.statuses[2:] == [304, 200]


@pytest.mark.parametrize(
    "link",
    [
        "https://other.invalid/x",
        "http://api.github.invalid/x",
        "//api.github.invalid:8/x",
        "https://[",
    ],
)
async def test_a_link_to_another_server_is_not_followed(link):
    pair = Pair()
    pair.intercept = lambda _: Response(200, {"link": f'<{link}>; rel="next"'}, {"runners": []})
    with pytest.raises(Unavailable, match="another address"):
        await pair.client.runners()
    assert len(pair.traffic) == 1


async def test_pages_that_never_end_are_given_up():
    pair = Pair()
    pair.intercept = lambda it: Response(200, {"link": f'<{it.url}>; rel="next"'}, {"runners": []})
    with pytest.raises(Unavailable, match="pages"):
        await pair.client.runners()


@pytest.mark.parametrize(("queued", "truncated"), [(999, False), (1_050, True)])
async def test_runs_stop_at_a_thousand(queued, truncated):
    pair = Pair()
    for _ in range(queued):
        pair.github.queue(["x"])
    runs = await pair.client.runs(APP, "queued")
    assert (len(runs.ids), runs.truncated) == (min(queued, 1_000), truncated)


async def test_polling_follows_a_job_from_queued_to_forgotten():
    pair = Pair()
    client, github = pair.client, pair.github
    github.keep_finished = 0
    job = github.queue(["x"], id=7, run_id=3, name="lint", workflow="Checks")
    assert (await client.runs(APP, "queued")).ids == (3,)
    (news,) = await client.run_jobs(APP, 3)
    assert (news.id, news.status, news.name, news.workflow) == (7, "queued", "lint", "Checks")
    assert (news.started_at, news.public) == (None, False)
    assert (await client.run_jobs(Repository("acme/app", public=True), 3))[0].public
    github.connect(github.register("r", ["x"]).jit_config)
    assert (await client.runs(APP, "queued")).ids == ()
    assert (await client.runs(APP, "in_progress")).ids == (3,)
    assert (await client.job(APP, 7)).runner_name == "r"
    github.finish(job)
    assert await client.job(APP, 7) is None


@pytest.mark.parametrize(
    ("app", "target", "endpoint", "names"),
    [
        (False, "acme", "GET /orgs/{org}/repos", ["acme/app", "acme/site"]),
        (True, "acme", "GET /installation/repositories", ["acme/app", "acme/site"]),
        (True, "acme/site", "GET /repos/{owner}/{repo}", ["acme/site"]),
    ],
)
async def test_repositories_are_those_covered_and_not_archived(app, target, endpoint, names):
    pair = Pair(app=app, target=target)
    pair.github.repository("app")
    pair.github.repository("site", public=True)
    pair.github.repository("old", archived=True)
    listed = await pair.client.repositories()
    assert [it.name for it in listed] == names
    assert listed[-1] == Repository("acme/site", public=True, pushed_at=START)
    assert pair.github.calls[endpoint] == 1


@pytest.mark.parametrize("repository", [None, "acme/app"])
async def test_a_variable_is_created_and_then_updated(repository):
    pair = Pair()
    assert await pair.client.variable("RUNNER", repository) is None
    for value in ("a", "b"):
        await pair.client.set_variable("RUNNER", value, repository)
        assert await pair.client.variable("RUNNER", repository) == value
    assert pair.github.variable("runner", repository) == "b"


async def test_a_variable_that_appears_meanwhile_is_updated():
    pair = Pair()
    await pair.client.set_variable("RUNNER", "a", None)
    replies = iter([Response(404, {})])
    pair.intercept = lambda _: next(replies, None)
    await pair.client.set_variable("RUNNER", "b", None)
    assert (pair.statuses[2:], pair.github.variable("RUNNER")) == ([404, 409, 204], "b")


async def test_the_download_is_the_one_for_the_platform():
    pair = Pair()
    assert "osx-arm64" in (await pair.client.download(Platform("macos", "arm64"))).filename
    with pytest.raises(Rejected, match="windows arm"):
        await pair.client.download(Platform("windows", "arm"))


async def test_a_rate_limited_call_takes_another_turn(autojump_clock):
    pair = Pair(limits=Limits(writes=1))
    await pair.client.register("a", ["x"], 1)
    await pair.client.register("b", ["x"], 1)
    assert pair.pacer.answers[1] == Answer(403, 5000, 4999, START + 3600, 60, limited=True)
    assert (pair.statuses, now()) == ([201, 403, 201], START + 60)


@pytest.mark.parametrize(
    "refusal",
    [
        Response(429, {"retry-after": "soon"}),
        Response(403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "nan"}),
        Response(403, {}, {"message": "You have exceeded a secondary rate limit"}),
    ],
)
async def test_each_form_of_rate_limit_is_recognised(refusal):
    pair, replies = Pair(), iter([refusal])
    pair.intercept = lambda _: next(replies, None)
    assert await pair.client.runners() == []
    assert [answer.limited for answer in pair.pacer.answers] == [True, False]


async def test_the_pacers_own_exception_passes_through():
    pair, stop = Pair(app=True), LookupError()

    async def refuse(call):
        raise stop

    pair.pacer.admit = refuse
    with pytest.raises(LookupError) as raised:
        await pair.client.register("a", ["x"], 1)
    assert (raised.value, pair.pacer.answers, pair.traffic) == (stop, [], [])


async def test_a_cancelled_call_gives_its_turn_back(autojump_clock):
    pair = Pair()
    pair.github.latency = 10
    with trio.move_on_after(1):
        await pair.client.runners()
    assert pair.pacer.answers == [Answer(None)]


async def test_a_refusal_names_the_permission_and_not_the_token():
    pair = Pair()
    pair.intercept = lambda it: Response(403, {}, {"message": f"No: {it.headers['authorization']}"})
    with pytest.raises(Rejected, match="organization_self_hosted_runners: write") as refused:
        await pair.client.register("a", ["x"], 1)
    assert pair.github.keys.token not in str(refused.value) + repr(pair.traffic[0][0])


async def test_a_token_that_cannot_be_a_header_is_never_sent():
    pair = Pair(token=SecretStr("one\ntwo"))
    with pytest.raises(Rejected, match="one line"):
        await pair.client.runners()
    assert not pair.traffic


@pytest.mark.parametrize(
    "body", [None, "text", {"runner": {"id": 2**63}, "encoded_jit_config": "s3cret"}]
)
@pytest.mark.parametrize("status", [200, 201, 304])
async def test_a_malformed_reply_is_unavailable(status, body):
    pair = Pair()
    pair.intercept = lambda _: Response(status, {}, body)
    client = pair.client
    for call, *arguments in [
        (client.register, "a", ["x"], 1),
        (client.deregister, 1),
        (client.runners,),
        (client.repositories,),
        (client.runs, APP, "queued"),
        (client.run_jobs, APP, 1),
        (client.job, APP, 1),
        (client.variable, "A", None),
        (client.download, Platform("linux", "x64")),
    ]:
        with pytest.raises(Unavailable, match="API URL") as error:
            await call(*arguments)
        assert "s3cret" not in str(error.value)


def test_the_cache_forgets_the_page_used_longest_ago():
    cache = PageCache(capacity=6)
    cache.put("a", Page("1", [1, 2], None))
    cache.put("b", Page("2", [1, 2], None))
    cache.get("a")
    cache.put("c", Page("3", [1], None))
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]
