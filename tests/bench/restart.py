"""A controller with busy runners is killed, and another is started on its state folder."""

import math
import time

import trio

from tests.bench.stand import LABELS, main, open_stand
from tests.programs import start_controller


async def measure(hosts, runners):
    async with open_stand(hosts, capacity=math.ceil(runners / hosts) + 1) as stand:
        github, first, running = stand.github, stand.controller, []
        stand.hosts.on_job = running.append
        await first.call("PATCH", "/settings", {"github.poll_interval": "1h"})
        for _ in range(runners):
            github.queue(LABELS)
        while len(running) < runners or stand.couriers.unanswered:
            await trio.sleep(0.1)
        github.watchers.remove(stand.couriers.post)  # Their connections end with it.
        first.process.kill()
        await first.process.wait()
        began = time.perf_counter()
        async with start_controller(first.folder, stand.port) as second:
            await second.answers(200)
            ready, cpu = time.perf_counter() - began, second.cpu
            headers, body = github.webhook(job := github.queue(LABELS))
            with trio.fail_after(120):
                reply = await second.http.post("/webhooks/github", headers=headers, content=body)
                assert reply.status_code == 202, reply.text
                stored = time.perf_counter() - began
                while job.status == "queued":
                    await trio.sleep(0.01)
            started, cpu_by_then = time.perf_counter() - began, second.cpu
            live, busy = [await second.count("/runners", state=it) for it in ("live", "busy")]
            assert busy >= runners, f"only {busy} of {live} live runners are still busy"
            return [
                ("ready", ready, "s", 5),
                ("CPU until then", cpu, "s", None),
                ("a new job's webhook is stored", stored, "s", None),
                ("its runner has started", started, "s", None),
                ("CPU until then", cpu_by_then, "s", None),
                ("memory", second.memory_mb, "MB", None),
            ]


if __name__ == "__main__":
    main(measure, __doc__, hosts=1000, runners=10_000)
