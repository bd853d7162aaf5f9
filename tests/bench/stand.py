"""What the daemon's benchmarks share: a real controller, pretend hosts and the stand-in GitHub."""

import argparse
import math
import sys
import tempfile
import time
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import h11
import trio

from actors.runtime import set_clock
from tests.postgres import free_port
from tests.programs import Controller, FakeHosts, start_controller, start_fake_hosts
from zoomies.sim.github import StandInGitHub
from zoomies.sim.github.server import open_server

LABELS = ("self-hosted", "ci")


class Couriers:
    """Deliver webhooks on kept connections. httpx would cost more than the controller does."""

    def __init__(self, github, port):
        self._github, self._port = github, port
        self._outbox, self._waiting = trio.open_memory_channel(math.inf)
        self.statuses, self.unanswered = Counter(), 0
        github.watchers.append(self.post)

    def post(self, job):
        self.unanswered += 1
        self._outbox.send_nowait(self._github.webhook(job))

    async def run(self):
        stream, http, used_at = None, None, -math.inf
        async for headers, body in self._waiting:
            if time.monotonic() - used_at > 60:  # Before the controller would hang up.
                stream = await trio.open_tcp_stream("127.0.0.1", self._port)
                http = h11.Connection(h11.CLIENT)
            fields = [*headers.items(), ("host", "zoomies"), ("content-length", str(len(body)))]
            request = h11.Request(method="POST", target="/webhooks/github", headers=fields)
            parts = (request, h11.Data(data=body), h11.EndOfMessage())
            await stream.send_all(b"".join(map(http.send, parts)))
            while not isinstance(event := http.next_event(), h11.EndOfMessage):
                if event is h11.NEED_DATA:
                    http.receive_data(await stream.receive_some())
                elif isinstance(event, h11.Response):
                    self.statuses[event.status_code] += 1
            http.start_next_cycle()
            self.unanswered, used_at = self.unanswered - 1, time.monotonic()


@dataclass
class Stand:
    github: StandInGitHub
    controller: Controller
    port: int
    hosts: FakeHosts
    couriers: Couriers
    join_seconds: float

    async def settle(self):
        """Waits until every webhook is answered."""
        while self.couriers.unanswered:
            await trio.sleep(0.02)


@asynccontextmanager
async def open_stand(hosts, capacity, connections=50):
    """A refused webhook, a crashed actor or a runner stopped in a job fails the benchmark."""
    set_clock(time.time())
    github, port = StandInGitHub(), free_port()
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        folder = Path(scratch, "state")
        async with open_server(github), start_controller(folder, port) as controller:
            await controller.answers(200)
            await controller.serve(github, hosts * capacity)
            began = time.perf_counter()
            async with (
                start_fake_hosts(github, folder, hosts, capacity) as fakes,
                trio.open_nursery() as nursery,
            ):
                joined, couriers = time.perf_counter() - began, Couriers(github, port)
                for _ in range(connections):
                    nursery.start_soon(couriers.run)
                yield Stand(github, controller, port, fakes, couriers, joined)
                nursery.cancel_scope.cancel()
        assert set(couriers.statuses) <= {202}, couriers.statuses
        assert not fakes.stopped_in_a_job
        assert "crashed" not in controller.log, controller.log


def main(measure, summary, **defaults):
    """`measure` gives (name, figure, unit, target) rows. Exits 1 if one is above its target."""
    parser = argparse.ArgumentParser(description=summary)
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    rows = trio.run(lambda: measure(**options))
    print(", ".join(f"{name} {value}" for name, value in options.items()))
    missed = False
    for name, figure, unit, target in rows:
        over = target is not None and figure > target
        verdict = "" if target is None else f"target {target:g}" + "  MISSED" * over
        print(f"  {name:34} {figure:9.2f} {unit:3} {verdict}".rstrip())
        missed |= over
    sys.exit(missed)
