"""Runs the holds and the ladder for one host: feeds them samples, keeps their deadlines, and
stores and audits each step.

Only a sample can hold a host or move it a rung. A deadline just asks the agent for one.
"""

from collections.abc import Callable

from actors.host.holds import SATURATED_FOR, Holds, has_lasted
from actors.host.ladder import STALE_FOR, Ladder, verdict_of
from actors.model.event import Event
from actors.model.frames import Observed, Usage
from actors.model.host import Host, Throttle
from actors.runtime import message, now, reached
from actors.sizing.pressure import UNKNOWN, reading_of
from actors.sizing.shape import reserve_of
from actors.world import Member


@message
class SampleDue:
    pass


@message
class Stale:
    pass


class Pressure:
    def __init__(self, actor: Member, host: Host, changed: Callable[[], None]) -> None:
        self._actor, self._host, self._changed = actor, host, changed
        self.holds, self.ladder = Holds(), Ladder()
        self.reserve_mb = reserve_of(host).memory_mb
        self._cleared_at = host.throttle_cleared_at
        self._enabled = True
        self._reading = UNKNOWN
        self._spared_until = 0.0

    async def load(self) -> None:
        for stored in await self._actor.world.store.documents(Throttle, self._host.id):
            self.ladder = Ladder(stored.rung, stored.stepped_at, stored.cause)
            self._cleared_at = stored.cleared_at
            self._actor.at(now() + STALE_FOR, Stale())

    def configure(self, host: Host) -> None:
        settings = self._actor.world.snapshot.settings
        self._host, self.reserve_mb = host, reserve_of(host).memory_mb
        self._enabled = settings.scheduler.host_throttling
        cleared = host.throttle_cleared_at != self._cleared_at
        self._cleared_at = host.throttle_cleared_at
        if self.ladder.rung and (cleared or not self._enabled):
            # The agent answers the lift at once, with a sample from before it.
            self._spared_until = now() + settings.agent.heartbeat_interval * cleared
            self.lift()

    def lift(self) -> None:
        self._move(Ladder())

    def sample(self, usage: Usage | None, runners: tuple[Observed, ...]) -> None:
        reading = reading_of(usage, self._host.machine.cpus, self.reserve_mb)
        if reading == self._reading and "over" not in reading and not self.ladder.rung:
            return
        self._reading, moment = reading, now()
        if (holds := self.holds.after(reading, moment)) != self.holds:
            self.holds = holds
            self._changed()
        saturated = has_lasted(holds.saturated_since, SATURATED_FOR, moment)
        verdict = verdict_of(reading, saturated and any(map(_unlimited, runners)))
        if self._enabled and reached(self._spared_until):
            self._move(self.ladder.after(verdict, moment))
        if self.ladder.rung and verdict != "unknown":
            self._actor.at(moment + STALE_FOR, Stale())
        dues = [self.ladder.due(verdict)]
        if holds.saturated_since is not None and not saturated:
            dues.append(holds.saturated_since + SATURATED_FOR)
        if due := min(filter(None, dues), default=None):
            self._actor.at(due, SampleDue())
        else:
            self._actor.cancel(SampleDue())

    def _move(self, ladder: Ladder) -> None:
        old, self.ladder = self.ladder.rung, ladder
        if ladder.rung == old:
            return
        name, rung = self._host.name, ladder.rung
        kind = "host.throttle" if rung > old else "host.throttle_lift"
        event = Event(now(), kind, name, {"host": name, "rung": rung})
        stored = Throttle(
            id=self._host.id,
            rung=rung,
            stepped_at=ladder.stepped_at,
            cause=ladder.cause,
            cleared_at=self._cleared_at,
        )
        self._actor.commit([event, stored] if rung else [event], () if rung else [stored])
        self._changed()


def _unlimited(runner: Observed) -> bool:
    return runner.phase != "ended" and not runner.workload.allocation.runner.cpus
