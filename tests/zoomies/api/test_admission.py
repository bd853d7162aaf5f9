"""The limits on request rate, connections and queued jobs."""

import json
from contextlib import AsyncExitStack

import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.installation import jobs
from tests.daemon import open_daemon, until
from transport.link.protocol import REPORT_PATH
from zoomies.api import admission, server
from zoomies.api.admission import A_SECOND, BURST, CALLERS_REMEMBERED, Allowances


@settings(max_examples=10)
@given(st.floats(0.1, 2 * BURST / A_SECOND))
def test_a_spent_allowance_comes_back_at_the_rate_and_never_past_the_burst(pause):
    def spend(now):
        return sum(iter(lambda: allowances.take(1, now), False))

    allowances = Allowances()
    assert spend(1000.0) == BURST
    assert abs(spend(1000.0 + pause) - min(pause * A_SECOND, BURST)) <= 1


def test_callers_are_forgotten_oldest_first():
    allowances = Allowances()
    while allowances.take(-5, 0.0):
        pass
    assert all(allowances.take(caller, 0.0) for caller in range(CALLERS_REMEMBERED))
    assert allowances.take(-5, 0.0)


async def test_a_caller_past_its_rate_slows_no_other_and_no_webhook(daemon, monkeypatch):
    monkeypatch.setattr(admission, "BURST", 5)
    monkeypatch.setattr(admission, "A_SECOND", 0.01)
    replies = [await daemon.http.post(REPORT_PATH) for _ in range(6)]
    assert [it.status_code for it in replies] == [401] * 5 + [429]
    assert replies[-1].headers["retry-after"] and "slow down" in replies[-1].text
    assert (await daemon.api.get("/pools")).status_code == 200
    assert (await daemon.http.get("/readyz")).status_code == 200
    await daemon.job_is(daemon.github.queue(["ci"]), "queued")


async def connect(daemon, stack):
    port = int(daemon.url.rpartition(":")[2])
    return await stack.enter_async_context(await trio.open_tcp_stream("127.0.0.1", port))


def readers_of_closed_sockets():
    def tasks(parent):
        for child in (it for nursery in parent.child_nurseries for it in nursery.child_tasks):
            yield child
            yield from tasks(child)

    every = tasks(trio.lowlevel.current_root_task())
    frames = (frame for task in every for frame, _ in task.iter_await_frames())
    streams = (it.f_locals["stream"] for it in frames if it.f_code.co_name == "converse")
    return [it for it in streams if it.socket.fileno() < 0]


async def test_at_the_limit_an_idle_connection_gives_way_or_else_the_new_one(daemon, monkeypatch):
    async def busy():
        stream = await connect(daemon, stack)
        head = b"POST /webhooks/github HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n"
        await stream.send_all(head + b"Expect: 100-continue\r\n\r\n")
        return await stream.receive_some()

    await daemon.api.aclose()
    monkeypatch.setattr(admission, "SPARE_CONNECTIONS", 2)
    async with AsyncExitStack() as stack:
        assert b" 100 " in await busy()
        idle = await connect(daemon, stack)
        await trio.testing.wait_all_tasks_blocked(0.05)
        assert b" 100 " in await busy()
        await until(lambda: not readers_of_closed_sockets(), 5)
        for answer in (await idle.receive_some(), await busy()):
            head, _, body = answer.partition(b"\r\n\r\n")
            assert b" 503 " in head and "limit of 2" in json.loads(body)["error"]["message"]


async def test_an_idle_connection_is_closed_and_one_with_a_request_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "KEEP_ALIVE", 0.5)
    async with open_daemon(tmp_path) as daemon, AsyncExitStack() as stack:
        slow, idle = await connect(daemon, stack), await connect(daemon, stack)
        await slow.send_all(
            b"POST /webhooks/github HTTP/1.1\r\nHost: x\r\nContent-Length: 1\r\n\r\n"
        )
        await idle.send_all(b"HEAD /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        assert b" 200 " in b"".join([it async for it in idle])
        await slow.send_all(b"x")
        assert b" 401 " in await slow.receive_some()


async def test_a_full_queue_refuses_new_jobs_and_still_hears_of_its_own(tmp_path, monkeypatch):
    async def deliver(job):
        headers, body = github.webhook(job)
        return await daemon.http.post("/webhooks/github", headers=headers, content=body)

    monkeypatch.setattr(jobs, "MOST_OPEN", 2)
    async with open_daemon(tmp_path, settings={"github.poll_fallback": False}) as daemon:
        await daemon.install()
        github, daemon.github_server.webhook_url = daemon.github, None
        first, second, third = (github.queue(["ci"]) for _ in range(3))
        replies = [await deliver(it) for it in (first, second, third, second)]
        assert [it.status_code for it in replies] == [202, 202, 409, 202]
        assert "at most 2" in replies[2].text
        github.cancel(first)
        assert [(await deliver(it)).status_code for it in (first, third)] == [202, 202]
        await daemon.job_is(third, "queued")
