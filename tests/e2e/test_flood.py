"""Input far past every limit at once, against a controller whose memory is capped."""

import resource
from collections import Counter

import httpx
import psutil
import trio

from tests.daemon import until
from tests.e2e.programs import open_programs
from transport.github.webhooks import signature

MB = 1 << 20
ALLOWED_GROWTH = 400 * MB  # The flood is over three times that.


async def test_a_flood_is_refused_within_a_cap_on_memory_and_service_goes_on():
    async with open_programs() as programs:
        await programs.start_controller("--no-agent")
        await programs.install()
        process = psutil.Process(programs.running["controller"].pid)
        cap = process.memory_info().data + ALLOWED_GROWTH
        process.rlimit(resource.RLIMIT_DATA, (cap, cap))
        secret, answers = programs.github.keys.webhook_secret, {}
        token = (programs.home / "controller/admin-token").read_text().strip()

        def signed(body):
            headers = {"x-github-event": "workflow_job", "content-type": "application/json"}
            return (
                "/webhooks/github",
                body,
                headers | {"x-hub-signature-256": signature(secret, body)},
            )

        def to_api(body):
            return "/api/v1/pools", body, {"authorization": f"Bearer {token}"}

        floods = {
            "forged": (50, ("/webhooks/github", b" " * 20 * MB, {}), {401, 503}),
            "oversized": (5, signed(b" " * 26 * MB), {413}),
            "deep": (20, signed(b"[" * MB), {400, 503}),
            "wide": (4, signed(b'{"a":[' + b"[]," * 6 * MB + b"0]}"), {400, 503}),
            "large for the API": (20, to_api(b" " * 5 * MB), {413}),
            "deep for the API": (20, to_api(b"[" * MB), {422, 503}),
        }

        async def send(kind, path, body, headers):
            async with httpx.AsyncClient(trust_env=False, verify=False, timeout=60) as http:
                try:
                    reply = await http.post(programs.url + path, content=body, headers=headers)
                except (httpx.ReadError, httpx.WriteError):
                    return  # It was refused, and hung up on before it had sent everything.
            answers.setdefault(kind, Counter())[reply.status_code] += 1

        async with trio.open_nursery() as nursery:
            for kind, (count, request, _) in floods.items():
                for _ in range(count):
                    nursery.start_soon(send, kind, *request)
        for kind, (_, request, expected) in floods.items():
            await send(kind, *request)  # Alone, it is refused for what it is.
            assert set(answers[kind]) <= expected, (kind, answers[kind])
            assert set(answers[kind]) != {503}, kind
        await programs.json("pools", "create", "--name", "ci")
        job = programs.github.queue(["ci"])
        await until(lambda: programs.json("jobs", "list"))
        assert (await programs.json("jobs", "get", job.id))["status"] == "queued"
        assert "MemoryError" not in programs.logs()
