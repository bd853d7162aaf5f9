import json

import pytest
import trio

from actors.runtime import Unanswered
from tests.daemon import until
from transport.github.webhooks import MAX_BODY, signature
from zoomies.api.errors import Turned
from zoomies.api.exchange import Exchange, Gate


async def deliver(daemon, body, secret=None, event="workflow_job", path="/webhooks/github"):
    signed = signature(secret or daemon.github.keys.webhook_secret, body)
    headers = {"x-github-event": event, "x-hub-signature-256": signed}
    return await daemon.http.post(path, content=body, headers=headers)


def queued(daemon, repository="app"):
    """A job whose webhook only the test delivers."""
    daemon.github_server.webhook_url = None
    job = daemon.github.queue(["self-hosted", "ci"], repository=repository)
    payload = daemon.github.payload(job)
    # GitHub does not list it under this id, so no poll can find it either.
    payload["workflow_job"] = payload["workflow_job"] | {"id": 1000 + job.id}
    return 1000 + job.id, json.dumps(payload).encode()


async def test_a_job_is_stored_by_the_time_that_its_webhook_is_acknowledged(daemon):
    id, body = queued(daemon)
    assert (await deliver(daemon, body)).status_code == 202
    assert (await daemon.controller.store.listings.job(id)).repository == "acme/app"


async def test_a_forged_or_unsigned_webhook_is_refused_and_stores_nothing(daemon):
    id, body = queued(daemon)
    assert (await deliver(daemon, body, secret="a guess")).status_code == 401
    assert (await daemon.http.post("/webhooks/github", content=body)).status_code == 401
    assert (await deliver(daemon, b"{not json", secret="a guess")).status_code == 401
    assert (await daemon.api.get(f"/jobs/{id}")).status_code == 404


async def test_a_malformed_webhook_is_a_400_and_an_unknown_event_is_ignored(daemon):
    for body in (b"", b"{", b"[]", b'{"action": "queued"}', b"[" * 100_000, b"\xff"):
        assert (await deliver(daemon, body)).status_code == 400
    assert (await deliver(daemon, b"{}", event="ping")).status_code == 200
    assert (await deliver(daemon, b'{"action": "new"}')).status_code == 200


async def test_an_oversized_webhook_is_refused_before_its_body_is_sent(daemon):
    port = int(daemon.url.rpartition(":")[2])
    async with await trio.open_tcp_stream("127.0.0.1", port) as stream:
        head = (
            f"POST /webhooks/github HTTP/1.1\r\nHost: x\r\nContent-Length: {MAX_BODY + 1}\r\n\r\n"
        )
        await stream.send_all(head.encode())
        assert (await stream.receive_some()).startswith(b"HTTP/1.1 413")


async def test_a_sender_of_too_much_gets_to_read_the_refusal(daemon):
    async def chunks():
        for _ in range(27):
            yield b"x" * 2**20

    assert (await daemon.http.post("/webhooks/github", content=chunks())).status_code == 413
    assert (await deliver(daemon, b"x" * (MAX_BODY + 1))).status_code == 413
    assert (await deliver(daemon, queued(daemon)[1])).status_code == 202


async def test_a_job_goes_to_the_closest_installation_that_covers_it(daemon):
    (organisation,) = await daemon.items("/installations")
    own = await daemon.install("acme/app")
    site = await daemon.install("acme/site", webhook_secret="another")
    for repository, owner in (("app", own), ("site", site), ("docs", organisation)):
        id, body = queued(daemon, repository)
        await deliver(daemon, body)
        assert (await daemon.call("GET", f"/jobs/{id}"))["installation_id"] == owner["id"]


async def test_one_installations_secret_cannot_queue_jobs_for_another(daemon):
    await daemon.pool()
    other = await daemon.install("other/tool", webhook_secret="theirs")
    id, body = queued(daemon)
    assert (await deliver(daemon, body, secret="theirs")).status_code == 202
    job = await daemon.call("GET", f"/jobs/{id}")
    assert (job["installation_id"], job["unmatched"]) == (other["id"], "uncovered")
    assert job["pool"] is None


async def test_a_webhook_that_was_not_stored_is_a_503(daemon, monkeypatch):
    async def stall(*_):
        raise Unanswered

    monkeypatch.setattr(daemon.fleet, "deliver", stall)
    assert (await deliver(daemon, queued(daemon)[1])).status_code == 503


async def test_the_webhook_path_follows_its_setting(daemon):
    await daemon.call("PATCH", "/settings", {"github.webhook_path": "/in"})
    _, body = queued(daemon)
    assert (await deliver(daemon, body, path="/in")).status_code == 202
    assert (await deliver(daemon, body)).status_code == 401


def test_a_full_gate_turns_requests_away_until_one_leaves():
    gate = Gate(largest_body=10, places=1, free_bytes=10)
    with gate, pytest.raises(Turned) as turned, gate:
        pass
    assert (turned.value.status, gate.places) == (429, 1)


async def test_uploads_share_a_budget_and_a_stalled_one_gives_its_bytes_back(autojump_clock):
    gate, statuses = Gate(largest_body=10, places=2, free_bytes=10), []

    async def upload():
        unsent = [{"type": "http.request", "body": b"123456", "more_body": True}]

        async def receive():
            return unsent.pop() if unsent else await trio.sleep_forever()

        with pytest.raises(Turned) as turned:
            await Exchange({"headers": []}, receive, None).read(gate)
        statuses.append(turned.value.status)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(upload)
        await until(lambda: gate.free_bytes == 4)
        nursery.start_soon(upload)
    assert (statuses, gate.free_bytes) == ([503, 408], 10)
