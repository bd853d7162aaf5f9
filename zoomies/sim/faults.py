"""Makes faults happen on a testbed.

Faults overlap, so none undoes itself: whenever one begins or ends, every switch is set afresh
from those that are in force.
"""

import math
from collections.abc import Iterable
from dataclasses import astuple
from functools import partial
from random import Random

import trio

from actors.model.fleet_file import SAMPLES, Fault, FaultKind, Simulation
from actors.model.frames import Launch
from actors.model.pool import Pool
from actors.model.snapshot import named
from actors.runtime import now
from transport.github.messages import Request, Response
from zoomies.sim.github import Limits
from zoomies.sim.github.limits import HOUR
from zoomies.sim.testbed import Fate, SimHost, Testbed, at_once


class Injected(Exception):
    """A failure that was asked for, and so no fault of the actor that it ends."""


def lost() -> tuple[float, ...]:
    return ()


class Faults:
    def __init__(self, bed: Testbed, simulation: Simulation, seed: int) -> None:
        """Made before the controller starts, since calls to GitHub go through it."""
        self._bed, self._simulation = bed, simulation
        self._random = Random(f"faults {seed}")
        self._active: dict[int, Fault] = {}
        self._over = self._controller_down = False
        self._felt_until = -math.inf
        self._quota_until = -math.inf
        self._flaky_calls: Fault | None = None
        bed.call_github = self._call
        self._set_switches()

    @property
    def calm_for(self) -> float:
        """How long it is since a fault was in force, or a message that one delayed arrived."""
        return 0.0 if self._active else max(now() - self._felt_until, 0.0)

    @property
    def quota_in_doubt(self) -> bool:
        """Whether the controller may be right to sit out the rest of GitHub's hour."""
        return self._simulation.github_limits or now() < self._quota_until

    def schedule(self, faults: Iterable[Fault]) -> None:
        for number, fault in enumerate(faults):
            if fault.at:
                self._bed.agenda.after(fault.at, partial(self._begin, number, fault))
            else:
                self._begin(number, fault)

    def end_all(self) -> None:
        self._over = True
        for number in list(self._active):
            self._end(number)

    def _begin(self, number: int, fault: Fault) -> None:
        if self._over:
            return
        self._active[number] = fault
        self._bed.agenda.after(fault.lasts, partial(self._end, number))
        if fault.kind == "actor_crash":
            self._crash_actor(fault)
        elif fault.kind == "host_crash":
            for host in self._hosts_of(fault):
                host.engine.lose_power()
        self._set_switches(fault)

    def _end(self, number: int) -> None:
        if fault := self._active.pop(number, None):
            self._felt_until = max(self._felt_until, now() + (fault.delay or 0.0))
            if fault.kind == "rate_limit":
                self._quota_until = now() + 2 * HOUR
            self._set_switches(fault)

    def _crash_actor(self, fault: Fault) -> None:
        if not (fleet := self._bed.fleet):
            return
        snapshot, name = fleet.snapshot, str(fault.actor)
        if fault.actor == "installation":
            name = next(iter(snapshot.installations), name)
        elif fault.pool and (pool := named(snapshot.pools.values(), fault.pool)):
            name = pool.id
        elif fault.route and (route := named(snapshot.routes.values(), fault.route)):
            name = route.id
        elif fault.host and (host := named(snapshot.hosts.values(), fault.host)):
            name = host.id
        if address := fleet.world.addresses.get(name):
            address.crash(Injected("a simulated crash"))

    def _hosts_of(self, fault: Fault) -> list[SimHost]:
        return [it for it in self._bed.hosts.values() if _touches(fault, it)]

    def _of(self, *kinds: FaultKind) -> list[Fault]:
        return [it for it in self._active.values() if it.kind in kinds]

    def _rate(self, kind: FaultKind) -> float:
        return max((it.rate or 0.0 for it in self._of(kind)), default=0.0)

    def _flaky(self, wire: str, among: Iterable[Fault]) -> Fault | None:
        return next((it for it in among if it.wire == wire), None)

    def _set_switches(self, changed: Fault | None = None) -> None:
        bed, simulation, active = self._bed, self._simulation, self._active.values()
        hub = bed.github
        hub.latency = simulation.github_latency
        hub.down = bool(self._of("github_down"))
        hub.failure_rate = self._rate("github_errors")
        hub.limits = Limits() if simulation.github_limits else None
        if limited := self._of("rate_limit"):
            left = min(it.rate or 0.0 for it in limited)
            hub.limits = Limits(*(max(int(it * left), 1) for it in astuple(Limits())))
        self._flaky_calls = self._flaky("github", active)
        loss, flaky = self._rate("webhook_loss"), self._flaky("webhooks", active)
        bed.webhooks = partial(self._fate, flaky, loss, simulation.github_latency)
        bed.store.delay = max((it.delay or 0.0 for it in self._of("slow_store")), default=0.0)
        bed.store.failure = partial(self._commit_failure, self._rate("commit_failure"))
        if (down := bool(self._of("controller_crash"))) != self._controller_down:
            self._controller_down = down
            if down:
                bed.crash_controller()
            else:
                bed.launch_controller()
        for host in self._hosts_of(changed) if changed else ():
            self._set_host(host, [it for it in active if _touches(it, host)])

    def _set_host(self, host: SimHost, faults: list[Fault]) -> None:
        kinds = {it.kind for it in faults}
        cut = {it.loses or "both" for it in faults if it.kind in ("host_silent", "partition")}
        flaky = self._flaky("link", faults)
        passing: Fate = partial(self._fate, flaky, 0.0, 0.0) if flaky else at_once
        host.orders = lost if cut & {"orders", "both"} else passing
        host.reports = lost if cut & {"reports", "both"} else passing
        host.engine.is_broken = self._is_broken
        figures = ((name, getattr(it, name)) for it in faults for name in SAMPLES)
        host.site.show({name: it for name, it in figures if it is not None})
        if kinds & {"agent_restart", "host_crash"}:
            host.agent.close()
        elif host.agent.closed:
            self._bed.restart_agent(host)

    def _is_broken(self, launch: Launch) -> bool:
        pool = self._bed.store.stored(Pool, launch.workload.pool_id)
        name = pool and pool.name.lower()
        return any((it.pool or "").lower() == name for it in self._of("bad_image"))

    def _commit_failure(self, rate: float) -> Exception | None:
        return Injected("a simulated failed commit") if self._happens(rate) else None

    def _happens(self, rate: float | None) -> bool:
        return bool(rate and self._random.random() < rate)

    def _fate(self, flaky: Fault | None, loss: float, latency: float) -> tuple[float, ...]:
        """A message that a flaky wire touches is late, repeated or lost, and others overtake it."""
        if self._happens(loss):
            return ()
        if not flaky or not self._happens(flaky.rate):
            return (latency,)
        late = latency + self._random.uniform(0, flaky.delay or 0.0)
        return self._random.choice([(late,), (late,), (latency, late), (latency, late), ()])

    async def _call(self, request: Request) -> Response:
        hub, flaky = self._bed.github, self._flaky_calls
        if not flaky or not self._happens(flaky.rate):
            return await hub.send(request)
        there, back = (self._random.uniform(0, (flaky.delay or 0.0) / 2) for _ in range(2))
        copies, responses, answered = self._random.choice((1, 1, 2)), [], trio.Event()

        def arrive() -> None:  # Whether or not the caller is still there to hear the answer.
            responses.extend([hub.handle(request) for _ in range(copies)])
            self._bed.agenda.after(back + hub.latency / 2, answered.set)

        await trio.lowlevel.checkpoint_if_cancelled()
        self._bed.agenda.after(there + hub.latency / 2, arrive)
        await answered.wait()
        # A rate limit's refusal promises that nothing was done, which a second copy cannot.
        return responses[0] if responses[-1].status == 403 else responses[-1]


def _touches(fault: Fault, host: SimHost) -> bool:
    if fault.host:
        return fault.host.lower() == host.name.lower()
    return fault.kind in ("bad_image", "partition") or fault.wire == "link"
