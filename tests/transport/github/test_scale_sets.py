import json

import pytest

from actors.model.ports.github import Rejected, Unavailable
from actors.model.ports.scale_sets import SetSpec, Statistics
from tests.transport.github.clients import Pair
from transport.github.messages import Response

SPEC = SetSpec("ci", frozenset({"ci"}), 1)


async def listening(pair):
    made = await pair.client.sets.create(SPEC)
    return made.id, await pair.client.sets.open(made.id, "us")


def requests_to(pair, part):
    return [request for request, _ in pair.traffic if part in request.url]


@pytest.mark.parametrize("target", ["acme", "acme/app"])
async def test_a_message_comes_again_until_it_is_acknowledged(autojump_clock, target):
    pair = Pair(app=True, target=target)
    _, session = await listening(pair)
    pair.github.queue(["CI"])
    batch = await session.next(7)
    assert (batch.statistics, batch.jobs[0].repository) == (Statistics(1, 0), "acme/app")
    assert await session.next(7) == batch
    await session.acknowledge(batch)
    assert await session.next(7) is None
    first, _, delete, last = requests_to(pair, "/queue/")
    assert first.headers["accept"] == "application/json; api-version=6.0-preview"
    assert (first.headers["x-scalesetmaxcapacity"], "lastMessageId" in first.url) == ("7", False)
    assert f"/queue/1/{batch.id}?sessionId=" in delete.url
    assert last.url.endswith(f"?sessionId={session.id}&lastMessageId={batch.id}")


async def test_a_runner_with_a_job_is_busy_and_one_that_is_gone_is_no_error():
    pair = Pair()
    sets, (set_id, _) = pair.client.sets, await listening(pair)
    busy, idle = await sets.register(set_id, "a"), await sets.register(set_id, "b")
    pair.github.connect(busy.jit_config)
    pair.github.queue(["ci"])
    removals = [await sets.deregister(it.id) for it in (busy, idle, idle)]
    assert removals == ["busy", "removed", "removed"]
    assert (await sets.named("a"), await sets.exists(idle.id)) == (busy.id, False)


async def test_a_registration_token_that_is_refused_at_first_is_tried_again(autojump_clock):
    pair, refusals = Pair(), [Response(401, {}), Response(403, {})]
    pair.intercept = lambda it: (
        refusals.pop() if "RemoteAuth" in str(it.headers) and refusals else None
    )
    assert await pair.client.sets.find(SPEC) is None
    assert len(requests_to(pair, "/actions/runner-registration")) == 3


async def test_an_empty_reply_and_what_cannot_be_read_are_skipped():
    pair = Pair()
    _, session = await listening(pair)
    items = [{"messageType": "JobMoved"}, 7, {"messageType": "JobAssigned", "ownerName": ".."}]
    message = {"messageId": 1, "messageType": "RunnerScaleSetJobMessages"}
    bodies = [None, *(message | {"body": it} for it in ("", "[{", json.dumps(items)))]
    pair.intercept = lambda request: Response(200, {}, bodies.pop(0))
    empty, *batches = [await session.next(1) for _ in range(4)]
    assert empty is None
    assert [[it.repository for it in batch.jobs] for batch in batches] == [[], [], [""]]


async def test_an_error_gives_githubs_ids_and_no_token():
    pair = Pair()
    set_id, _ = await listening(pair)
    ids = {"activityid": "act-1", "x-github-request-id": "req-2"}
    pair.intercept = lambda it: Response(400, ids, {"message": it.headers["authorization"]})
    with pytest.raises(Rejected, match=r"\(Bearer \*\*\*\).*act-1, req-2"):
        await pair.client.sets.register(set_id, "a")


async def test_no_token_goes_to_a_service_without_tls():
    pair = Pair()
    plain = Response(200, {}, {"url": "http://service.invalid/", "token": "t"})
    pair.intercept = lambda it: plain if it.url.endswith("/runner-registration") else None
    with pytest.raises(Unavailable, match="without TLS"):
        await pair.client.sets.find(SPEC)
    assert not requests_to(pair, "service.invalid")


async def test_a_classic_tokens_scopes_are_read_from_its_header():
    pair = Pair()
    pair.intercept = lambda request: Response(403, {"x-oauth-scopes": "repo, read:org"})
    assert await pair.client.admin.missing(["runners", "jobs"], False) == ["admin:org"]
