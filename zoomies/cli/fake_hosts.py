"""`zoomies fake-hosts`: the real agent actor and link on pretend hosts, for load tests."""

import gc
import json
import math
import secrets
import signal
import sys
import threading
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import trio
import typer

from actors.model.frames import Joined, JoinRequest, Orders
from actors.model.host import Machine
from actors.model.runner import Exit
from actors.model.settings import AgentSettings
from actors.runtime import open_stage, set_clock
from actors.sizing.shape import PRETEND
from transport.link.client import JOIN_WAIT, LinkClient, join_by
from transport.link.http import endpoint, new_client, post, refusal
from transport.link.protocol import JOIN_PATH
from zoomies import logs
from zoomies.agent.program import log_crash, serve
from zoomies.cli.client import locate
from zoomies.cli.output import warn
from zoomies.sim.pretend import PretendEngine, PretendRunner, PretendSite

AT_ONCE = 48

app = typer.Typer(add_completion=False)
Running = dict[str, tuple[PretendEngine, PretendRunner]]


def _print(event: str, **fields: object) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


class _Announcing(PretendEngine):
    def __init__(self, host: str, running: Running) -> None:
        super().__init__()
        self._host, self._running = host, running

    def started(self, runner: PretendRunner) -> None:
        name, config = runner.launch.workload.name, runner.launch.jit_config
        self._running[name] = self, runner
        _print("start", host=self._host, runner=name, jit_config=config, at=time.time())
        super().started(runner)

    def stopped(self, runner: PretendRunner) -> None:
        del self._running[name := runner.launch.workload.name]
        _print("stop", host=self._host, runner=name, at=time.time())
        super().stopped(runner)


class _Link(LinkClient):
    """Orders for an agent's session show that the controller has heard it, and holds it healthy."""

    def __init__(self, url: str, host: Joined, unheard: set[str]) -> None:
        super().__init__(url, host.agent_token)
        self._host_id, self._unheard = host.host_id, unheard

    async def run(self, on_orders: Callable[[Orders], None], on_quiet: Callable[[], None]) -> None:
        def note(orders: Orders) -> None:
            if orders.session and self._host_id in self._unheard:
                self._unheard.remove(self._host_id)
                if not self._unheard:
                    _print("ready")
            on_orders(orders)

        await super().run(note, on_quiet)


@app.command()
def fake_hosts(
    count: Annotated[int, typer.Option(min=1, max=10_000, help="How many hosts.")] = 1,
    capacity: Annotated[int, typer.Option(min=1, max=10_000, help="Runners on each.")] = 4,
) -> None:
    """Join pretend hosts, labelled fake=true, and print each start and stop as a line of JSON.

    A runner lives until it is stopped, or until {"runner": NAME, "exit": 0} arrives on standard
    input.
    """
    logs.configure()
    gc.set_threshold(50_000)  # Thousands of clients are made, and none is garbage.
    url, token = locate()
    hosts = trio.run(_join_all, url, token, count, capacity)
    trio.run(_run, url, hosts, _machine(capacity))


def _machine(capacity: int) -> Machine:
    """Large enough that the capacity is what binds, with runners of the default size."""
    cpus, memory_mb = math.ceil(capacity * 2 / 0.95) + 1, capacity * 4096 + 8192
    return Machine(cpus=cpus, memory_mb=memory_mb, version=version("zoomies"))


async def _join_all(url: str, token: str, count: int, capacity: int) -> list[Joined]:
    batch, numbers, machine = secrets.token_hex(2), iter(range(1, count + 1)), _machine(capacity)
    minting, joining = endpoint(url, "/api/v1/join-tokens"), endpoint(url, JOIN_PATH)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    joined: list[Joined] = []

    async def keep_joining() -> None:
        async with new_client(joining, None, JOIN_WAIT) as client:
            for number in numbers:
                status, reply = await post(client, minting, headers, b"{}", 1 << 16)
                try:
                    made = json.loads(reply)["token"]
                except (ValueError, LookupError, TypeError):
                    raise refusal(status, reply) from None
                request = JoinRequest(
                    token=made,
                    name=f"fake-{batch}-{number}",
                    machine=machine,
                    capacity=capacity,
                    labels=dict([PRETEND]),
                )
                joined.append(await join_by(client, joining, request))

    async with trio.open_nursery() as nursery:
        for _ in range(min(AT_ONCE, count)):
            nursery.start_soon(keep_joining)
    return joined


async def _run(url: str, hosts: list[Joined], machine: Machine) -> None:
    set_clock(time.time())
    running: Running = {}
    unheard = {host.host_id for host in hosts}
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with open_stage(log_crash) as stage, trio.open_nursery() as nursery:
            for host in hosts:
                site = PretendSite(machine, _Announcing(host.name, running))
                link = _Link(url, host, unheard)
                nursery.start_soon(serve, stage, site, link, AgentSettings())
            token = trio.lowlevel.current_trio_token()
            threading.Thread(target=_listen, args=(token, running), daemon=True).start()
            await anext(signals)
            nursery.cancel_scope.cancel()


def _listen(token: trio.lowlevel.TrioToken, running: Running) -> None:
    def end(name: str, code: int) -> None:
        if found := running.pop(name, None):
            found[0].end(found[1], Exit(code))

    # Reading `sys.stdin` itself would hold a lock that the interpreter needs in order to exit.
    with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
        for line in filter(bytes.strip, lines):
            try:
                order = json.loads(line)
                token.run_sync_soon(end, str(order["runner"]), int(order.get("exit", 0)))
            except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
                warn('ignored a line that is not like {"runner": NAME, "exit": 0}')
            except trio.RunFinishedError:
                return
