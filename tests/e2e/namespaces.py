"""Three hosts on a bridge, each in a network namespace. Run as a program, inside one of its own."""

import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import trio

from actors.host import actor as host_actor
from actors.host import holds, pressure
from actors.runtime import now
from tests.daemon import open_daemon, until
from tests.machines import held_job, scratch_machine, succeeded

HUB, NAMES = "10.77.0.1", ("one", "two", "three")
UNHEALTHY_AFTER, GONE_AFTER = 2.0, 7.5


def sh(line):
    subprocess.run(line, shell=True, check=True)


def plug_in(machine, name, number):
    sh(f"ip netns add {name} && ip link add to-{name} type veth peer name eth0 netns {name}")
    sh(f"ip link set to-{name} master hub up && ip -n {name} link set lo up")
    sh(f"ip -n {name} addr add 10.77.0.{number}/24 dev eth0 && ip -n {name} link set eth0 up")
    machine.with_systemd().prefix = ["ip", "netns", "exec", name]
    machine.env["ZOOMIES_AGENT_HEARTBEAT_INTERVAL"] = "0.25s"


async def forward(port, near):
    """The stand-in GitHub listens on the hub's loopback alone."""

    async def pump(source, sink):
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async for chunk in source:
                await sink.send_all(chunk)
        await sink.aclose()

    async with await trio.open_tcp_stream("127.0.0.1", port) as far, trio.open_nursery() as both:
        both.start_soon(pump, near, far)
        both.start_soon(pump, far, near)


async def play(daemon, machines):
    port, cut = daemon.url.rpartition(":")[2], machines["three"]

    async def join(name):
        made = await daemon.json("hosts", "join-token", "create", "--labels", f"at={name}")
        assert "--pinnedpubkey" in made["command"] and f"https://{HUB}:{port}" in made["command"]
        lines[name] = f"{made['command']} --name {name} --capacity 4"

    async def paste(name):
        succeeded(await machines[name].paste(lines[name]))

    async def health_is(health):
        async def shown():
            return (await daemon.call("GET", "/hosts/three"))["health"] == health

        await until(shown, 30)

    async def finish(job, gate):
        gate.touch()
        assert (await daemon.job_is(job, "completed"))["conclusion"] == "success"

    async def nft(rules):
        succeeded(await cut.run("nft", rules))

    lines = {}
    for name in NAMES:
        await join(name)
    plain = await cut.zoomies("agent", "join", f"http://{HUB}:{port}", "--token", "zoojoin_0")
    assert plain.status == 2 and "plain HTTP" in plain.err
    async with trio.open_nursery() as nursery:
        for name in NAMES:
            nursery.start_soon(paste, name)
    held = {}
    for name in NAMES:
        await daemon.pool(name, backend="process", host_selector={"at": name})
        held[name] = held_job(daemon, machines[name], name)
    for name in NAMES:
        assert (await daemon.job_is(held[name][0], "in_progress"))["host"] == name
    await finish(*held["one"])
    host_actor.UNHEALTHY_AFTER, host_actor.GONE_AFTER = UNHEALTHY_AFTER, GONE_AFTER
    shortened_at, statuses = now(), daemon.fleet.board.hosts  # It counts from the next report.
    await until(lambda: all(it.seen_at > shortened_at for it in statuses.values()))
    hook = "chain out { type filter hook output priority 0"
    drop = f"table inet cut {{ {hook}; tcp dport {port} drop; }}; }}"

    # For less than five minutes: it takes no new runner, and loses nothing.
    await nft(drop)
    await health_is("unhealthy")
    waiting = held_job(daemon, cut, "three")
    await until(lambda: daemon.fleet.board.refusals)
    assert [it["state"] for it in await daemon.items("/runners", pool="three")][-1] == "busy"
    assert not [it for it in daemon.github.runners.values() if not it.job]
    await nft("delete table inet cut")
    await health_is("healthy")
    await daemon.job_is(waiting[0], "in_progress")
    await finish(*held["three"])
    assert not daemon.fleet.board.lost_jobs

    # For more: its runners fail, and only the registration of the busy one is kept.
    await daemon.call("PATCH", "/pools/three", {"min_runners": 2})
    await daemon.runners_are("busy", "busy", "idle")
    [idle] = [it for it in daemon.github.runners.values() if not it.job]
    await nft(drop)
    await health_is("gone")
    await until(lambda: idle.id not in daemon.github.runners)
    await daemon.runners_are("busy")
    assert len(await daemon.items("/runners", pool="three", state="failed")) == 2
    problems = {(it["code"], it["subject"]) for it in await daemon.items("/problems")}
    assert {("host.unhealthy", "three"), ("jobs.runner_lost", "three")} <= problems
    assert waiting[0] in [it.job for it in daemon.github.runners.values()]
    await finish(*held["two"])

    # It comes back as itself, and the job that was given up for lost was never stopped.
    await nft("delete table inet cut")
    await health_is("healthy")
    await finish(*waiting)
    await finish(*await started(daemon, cut))
    assert len(await daemon.items("/hosts")) == 3


async def started(daemon, machine):
    job, gate = held_job(daemon, machine, "three")
    await daemon.job_is(job, "in_progress")
    return job, gate


async def main(state_dir):
    holds.SATURATED_FOR = pressure.SATURATED_FOR = 3600.0  # Other tests load this machine.
    sh("mount -t tmpfs none /run && ip link set lo up && ip link add hub type bridge")
    sh(f"ip addr add {HUB}/24 dev hub && ip link set hub up")
    with ExitStack() as stack:
        machines = {name: stack.enter_context(scratch_machine()) for name in NAMES}
        for number, name in enumerate(NAMES, 2):
            plug_in(machines[name], name, number)
        async with (
            open_daemon(state_dir, listen="0.0.0.0:0") as daemon,
            trio.open_nursery() as nursery,
        ):
            await daemon.install()
            relay = partial(forward, int(daemon.github.url.rpartition(":")[2]))
            await nursery.start(partial(trio.serve_tcp, relay, 8443, host=HUB))
            daemon.github.url = f"http://{HUB}:8443"
            await play(daemon, machines)
            nursery.cancel_scope.cancel()


if __name__ == "__main__":
    trio.run(main, Path(sys.argv[1]))
