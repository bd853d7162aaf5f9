"""A fleet on the testbed, with the few verbs that tests of the actors need."""

from contextlib import asynccontextmanager

import trio

from actors.config import hosts, installations, pools, settings
from actors.model.event import Event
from actors.model.host import Machine
from actors.model.job import Job
from actors.model.runner import LIVE, Runner
from zoomies.sim.testbed import open_testbed
from zoomies.sim.virtual_time import run_virtually

START_DELAY = 5.0


def lost():
    return ()


class Yard:
    def __init__(self, testbed):
        self.bed, self.github = testbed, testbed.github
        self.rows, self.jobs, self.events = {}, {}, []  # As they were last committed.
        self.crashes_expected = False
        testbed.store.on_commit = self._saw

    def _saw(self, records):
        for record in records:
            match record:
                case Runner():
                    self.rows[record.id] = record
                case Job():
                    self.jobs[record.id] = record
                case Event():
                    self.events.append(record)

    @property
    def fleet(self):
        return self.bed.fleet

    async def edit(self, function, *args, **keywords):
        result = await self.fleet.edit(lambda draft: function(draft, *args, **keywords))
        await self.wait()
        return result

    async def set(self, **values):
        await self.edit(settings.change, {k.replace("__", "."): v for k, v in values.items()})

    async def host(self, name="host", cpus=64, memory_mb=262144, machine=None, **fields):
        def add(draft):
            reported = Machine(cpus=cpus, memory_mb=memory_mb, **(machine or {}))
            draft.put(
                host := hosts.new_host(draft, {"name": name, "capacity": 8} | fields, reported)
            )
            return host

        booted = self.bed.boot(await self.fleet.edit(add), START_DELAY)
        await self.wait()
        return booted

    async def pool(self, name="ci", **fields):
        return await self.edit(pools.create, {"name": name} | fields)

    def queue(self, *labels, count=1, **fields):
        jobs = [self.github.queue(labels or ["ci"], **fields) for _ in range(count)]
        return jobs[0] if count == 1 else jobs

    async def wait(self, seconds=0.001):
        await trio.sleep(seconds)

    async def started(self):
        """Waits for as long as a runner takes to come online."""
        await trio.sleep(START_DELAY + 0.01)

    async def restart(self, down=0.0):
        self.bed.crash_controller()
        await trio.sleep(down)
        await self.bed.start_controller()

    def live(self, pool=None):
        rows = [it for it in self.rows.values() if it.state in LIVE]
        return [it for it in rows if pool is None or it.pool_id == pool.id]

    def states(self, pool=None):
        return sorted(it.state for it in self.live(pool))

    def running(self):
        """Names of the runners that really exist on some host."""
        engines = (host.engine for host in self.bed.hosts.values())
        return sorted(it.launch.workload.name for e in engines for it in e.runners.values())

    def host_of(self, job):
        return self.bed.hosts[self.jobs[job.id].host_id].name

    def audited(self, kind):
        return [it for it in self.events if it.kind == kind]

    def assert_nothing_left(self):
        assert not self.running()
        assert not self.github.runners
        assert not [it for it in self.rows.values() if it.placed or it.registered]
        assert not any(it.runners for it in self.fleet.board.committed.values())


@asynccontextmanager
async def open_yard(seed=0):
    async with open_testbed(seed) as testbed:
        yard = Yard(testbed)
        await testbed.start_controller()
        fields = {key: it for key, it in testbed.github.installation() if key != "id"}
        yard.installation = await yard.edit(installations.add, fields)
        try:
            yield yard
        finally:
            if testbed.crashes and not yard.crashes_expected:
                raise testbed.crashes[0].error


def run_in_yard(play, seed=0):
    async def main():
        async with open_yard(seed) as yard:
            return await play(yard)

    try:
        return run_virtually(main, seed)
    except BaseExceptionGroup as group:
        error = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None
