"""Times placements through the real scheduler and placement actors.

    python -m tests.bench.placement [--hosts N] [--runners N] [--kinds N] [--order ORDER]

Pools and hosts are played by this script, so that only those two actors are on the clock.
"""

import argparse
import gc
import time
from functools import partial
from random import Random

import trio

from actors.model.host import Host, Machine
from actors.model.platform import ANY_PLATFORM
from actors.model.pool import Pool
from actors.model.settings import Setting
from actors.model.snapshot import Change, Snapshot
from actors.placement.actor import PlacementActor
from actors.placement.messages import Holdings, HostView
from actors.pool.messages import Granted
from actors.runtime import Actor, open_stage
from actors.scheduler.actor import SchedulerActor
from actors.scheduler.messages import Demand
from actors.world import World
from zoomies.controller import YOUNG_OBJECTS

POOLS = 100


def fleet(hosts, kinds, order, random):
    machines = [
        Machine(
            cpus=(cpus := random.choice([24, 32, 48, 64, 96, 128])),
            memory_mb=cpus * random.choice([2048, 4096, 8192]) - random.randrange(2000),
            cpu_mhz=random.randrange(2000, 4000, 100),
            disk_kind=random.choice(["ssd", "hdd"]),
        )
        for _ in range(kinds)
    ]
    documents = [Setting(id="scheduler.host_order", value=order)]
    for n in range(hosts):
        machine, labels = machines[n % kinds], {"zone": "ab"[n % kinds % 2]}
        capacity = int(machine.cpus) // 2
        documents.append(
            Host(id=f"h{n}", name=f"h{n}", machine=machine, capacity=capacity, labels=labels)
        )
    for n in range(POOLS):
        typed = {
            "cpus": random.choice([0.5, 1, 2, 4]),
            "memory_mb": random.randrange(1024, 8192, 256),
        }
        size = random.choice([{}, {"size_from_profile": True}, *[{"resources": typed}] * 3])
        selector = random.choice([{}, {}, {"zone": "a"}, {"zone": "b"}])
        fields = {"priority": random.randrange(3), "host_selector": selector} | size
        documents.append(Pool(id=f"p{n}", name=f"p{n}", **fields))
    return Snapshot().after(Change(tuple(documents)))


class Asker(Actor):
    def __init__(self, world, pool_id, count, on_granted):
        self.world, self.pool_id, self.on_granted = world, pool_id, on_granted
        self.wanted = dict.fromkeys(f"{pool_id}-{n}" for n in range(count))

    def start(self):
        self.world.tell("placement", Holdings(self.pool_id, (), 1))

    def receive(self, message):
        if isinstance(message, Granted):
            for grant in message.grants:
                del self.wanted[grant.runner_id]
            self.on_granted(len(message.grants))

    def settle(self):
        ids = tuple(self.wanted)[:500]
        self.world.tell("scheduler", Demand(self.pool_id, ((ANY_PLATFORM, ids),), len(ids)))


async def run(options):
    world, left, done = World(None, None, None, 1), options.runners, trio.Event()
    world.snapshot = fleet(
        options.hosts, options.kinds or options.hosts, options.order, Random(options.seed)
    )

    def on_granted(count):
        nonlocal left
        if not (left := left - count):
            done.set()

    def crashed(crash):
        raise crash.error

    began = time.process_time()
    async with open_stage(crashed) as stage:
        for name, kind in (("placement", PlacementActor), ("scheduler", SchedulerActor)):
            world.addresses[name] = stage.supervise(name, partial(kind, world))
        for host_id in world.snapshot.hosts:
            world.tell("placement", HostView(host_id, closed=None))
        for id in world.snapshot.pools:
            make = partial(Asker, world, id, options.runners // POOLS, on_granted)
            world.addresses[id] = stage.supervise(id, make)
        with trio.fail_after(300):
            await done.wait()
    seconds = time.process_time() - began
    print(f"{vars(options)}: {seconds:.2f} s of CPU, {options.runners / seconds:,.0f} a second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--runners", type=int, default=10_000)
    parser.add_argument("--kinds", type=int, default=0, help="kinds of machine; 0: no two alike")
    parser.add_argument("--order", default="headroom")
    parser.add_argument("--seed", type=int, default=0)
    gc.set_threshold(YOUNG_OBJECTS)  # As in the controller.
    trio.run(run, parser.parse_args())
