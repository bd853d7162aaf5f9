"""Replays a trace against a fleet file, on the real actors, under the checkers' eyes.

The run ends when no job can make progress any more. The figures are taken then. After it the
faults are lifted and the fleet is given time to clean up, which only the checkers see.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import trio
import trio.testing

from actors.config.imagining import STAND_IN, STAND_IN_SECRET, populate
from actors.model.event import Event
from actors.model.fleet_file import FleetFile
from actors.model.ports.store import Record
from actors.runtime import now
from zoomies.sim.arrivals import Arrivals, Repositories
from zoomies.sim.chaos import draw_faults, draw_quirks
from zoomies.sim.checkers import CHECKERS, Scene
from zoomies.sim.checkers.service import Service
from zoomies.sim.faults import Faults
from zoomies.sim.github.hook import HOOK_ID
from zoomies.sim.outcome import Outcome
from zoomies.sim.pretend import PretendRunner
from zoomies.sim.prospects import Prospects
from zoomies.sim.reasons import Reasons
from zoomies.sim.routes import PREFIX
from zoomies.sim.testbed import BEGINNING, SimHost, Testbed, open_testbed
from zoomies.sim.trace import Trace
from zoomies.sim.vendors import SimVendor
from zoomies.sim.virtual_time import Leaper, run_virtually

GITHUB_COM = "https://api.github.com"  # The stand-in answers to it in this process.
LOOK_EVERY = 240.0
RERUN_WAIT = 600.0  # A host is given up after five minutes, and its jobs are run again after that.
SETTLING_STEP = 30.0
LONGEST_SETTLING = 3 * 3600.0
RUNS_KEPT = 6 * 3600.0
LATE_EVENTS = ("job.start", "job.complete", "runner.failed")  # Their news may trail the run's end.


@dataclass(frozen=True, slots=True)
class Options:
    seed: int = 0
    chaos: bool = False
    on_event: Callable[[dict[str, Any]], None] | None = None
    on_progress: Callable[[int, int], None] = lambda done, total: None  # In jobs.


def replay(file: FleetFile, trace: Trace, options: Options) -> Outcome:
    async def main() -> Outcome:
        async with open_testbed(options.seed) as bed:
            return await _Replay(bed, file, trace, options).run()

    began = time.perf_counter()
    outcome = run_virtually(main, options.seed)
    outcome.wall_s = time.perf_counter() - began
    return outcome


class _Replay:
    def __init__(self, bed: Testbed, file: FleetFile, trace: Trace, options: Options) -> None:
        self._bed, self._file, self._trace, self._options = bed, file, trace, options
        self._rename = Repositories(STAND_IN)
        self._arrivals = Arrivals(bed, trace.jobs, self._rename)
        self._faults = Faults(bed, file.simulation, options.seed)
        self._reasons = Reasons(bed)
        self._scene = Scene(bed, self._arrivals, self._faults)
        self._checkers = [checker(self._scene) for checker in CHECKERS]
        self._vendors: list[SimVendor] = []
        self._starts = 0
        self._over = False
        self._nap = trio.CancelScope()
        self._arrivals.on_lull = lambda: self._nap.cancel()
        bed.github.keys.token = STAND_IN_SECRET
        bed.github.keep_finished = RUNS_KEPT
        bed.store.on_commit = self._stored

    async def run(self) -> Outcome:
        bed, arrivals, scene, simulation = (
            self._bed,
            self._arrivals,
            self._scene,
            self._file.simulation,
        )
        leaper = Leaper()
        await self._build()
        faults = list(simulation.faults)
        if self._options.chaos:
            seed = self._options.seed
            draw_quirks(bed, seed)
            faults += draw_faults(scene.config, self._trace.jobs, simulation.runner_start, seed)
        self._faults.schedule(faults)
        await trio.testing.wait_all_tasks_blocked()
        pools = scene.config.pools.values()
        routes = ((PREFIX + it.name,) for it in scene.config.routes.values())
        self._vendors = [SimVendor(bed, it, arrivals.start) for it in simulation.vendors]
        arrivals.begin(next((it.labels for it in pools), next(routes, ("self-hosted",))))
        while await self._can_progress():
            bed.stage.leaper = leaper
            with trio.move_on_after(LOOK_EVERY) as self._nap:
                await trio.sleep_forever()
            bed.stage.leaper = None
        self._over = True
        outcome = Outcome(
            config=scene.config,
            visits=arrivals.visits,
            skipped=self._trace.skipped,
            faults=faults,
            reasons=self._reasons.ranked(),
            short_of_room=self._reasons.short_of_room,
            runner_starts=self._starts,
            github_calls=bed.github.calls.total(),
            simulated_s=arrivals.elapsed,
            violations=scene.violations,
            routes=arrivals.routes.summary(),
            placement_s=bed.stage.placement_s,
        )
        await self._settle()
        return outcome

    async def _build(self) -> None:
        bed, file = self._bed, self._file
        pins = (
            it.model_copy(update={"repository": self._rename(it.repository)})
            for it in file.size_pins
        )
        file = file.model_copy(update={"size_pins": tuple(pins)})
        for route in file.routes:
            if route.repository:
                bed.github.repository(route.repository.partition("/")[2])
        fleet = await bed.start_controller()
        # The controller paces itself for github.com, and so only that has GitHub's limits.
        url, chaos = (
            GITHUB_COM if file.simulation.github_limits else bed.github.url,
            self._options.chaos,
        )
        bed.keeps_deliveries, hook_id = chaos, HOOK_ID if chaos else None
        await fleet.edit(partial(populate, file=file, api_url=url, hook_id=hook_id), by="simulator")
        measures = any(it.peak_cpus or it.peak_memory_mb for it in self._trace.jobs)
        for document in fleet.snapshot.hosts.values():
            host = bed.boot(document, file.simulation.runner_start)
            host.engine.measures = measures
            host.engine.on_start = partial(self._started, host)
            host.engine.on_job = partial(self._arrivals.taken, host)
            host.engine.on_limit = partial(self._limited, host)
            host.engine.on_stop = partial(self._stopping, host)
        await trio.testing.wait_all_tasks_blocked()

    async def _look(self) -> None:
        await trio.testing.wait_all_tasks_blocked()
        if any(crash.actor == "agenda" for crash in self._bed.crashes):
            raise next(it.error for it in self._bed.crashes if it.actor == "agenda")
        for checker in self._checkers:
            checker.look()

    async def _can_progress(self) -> bool:
        await self._look()
        arrivals = self._arrivals
        self._options.on_progress(
            len(arrivals.visits) - len(arrivals.queued), len(self._trace.jobs)
        )
        if arrivals.running or arrivals.next_arrival is not None:
            return True
        reruns = any(it.reruns(self._file) for it in self._scene.config.pools.values())
        if (
            reruns
            and arrivals.has_lost
            and min(now() - arrivals.moved_at, self._faults.calm_for) < RERUN_WAIT
        ):
            return True
        prospects, service = Prospects(self._scene.config), Service(self._scene)
        youngest = {it.labels: it.job.arrives for it in arrivals.queued.values()}
        stalled = min(now() - arrivals.moved_at, self._faults.calm_for)
        if any(it.has_work for it in self._vendors) or any(
            arrivals.routes.may_rescue(labels, min(stalled, arrivals.elapsed - arrived))
            for labels, arrived in youngest.items()
        ):
            return True
        return any(
            min(stalled, arrivals.elapsed - arrived) < service.patience(pool)
            for labels, arrived in youngest.items()
            if (pool := prospects.pool_for(labels)) and not prospects.is_hopeless(labels)
        )

    async def _settle(self) -> None:
        hub = self._bed.github
        self._faults.end_all()
        for job_id in list(self._arrivals.queued):
            hub.cancel(hub.jobs[job_id])
        step, deadline = SETTLING_STEP, now() + LONGEST_SETTLING
        while now() < deadline:
            await trio.sleep(step)
            await self._look()
            if not any(it.unsettled() for it in self._checkers):
                return
        for checker in self._checkers:
            if left := checker.unsettled():
                checker.broken(left)

    def _started(self, host: SimHost, runner: PretendRunner) -> None:
        self._starts += 1
        for checker in self._checkers:
            checker.started(host, runner)

    def _limited(self, host: SimHost, runner: PretendRunner) -> None:
        for checker in self._checkers:
            checker.limited(host, runner)

    def _stopping(self, host: SimHost, runner: PretendRunner) -> None:
        for checker in self._checkers:
            checker.stopping(host, runner)

    def _stored(self, records: Sequence[Record]) -> None:
        for document in self._scene.stored(records):
            for checker in self._checkers:
                checker.configured(document)
        if self._scene.config.routes:
            self._arrivals.routes.stored(records, self._scene.config)
            for it in records:
                if isinstance(it, Event) and it.kind.startswith("route."):
                    for checker in self._checkers:
                        checker.audited(it)
        if not (on_event := self._options.on_event):
            return
        for it in records:
            if not isinstance(it, Event) or it.by != "controller":
                continue
            if not self._over or it.kind in LATE_EVENTS:
                head = {"t": round(it.at - BEGINNING, 3), "kind": it.kind}
                on_event({**head, "subject": it.subject, **it.details} | head)
