"""One runner on this machine, from its start or adoption until nothing is left of it."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

import trio

from actors.agent.account import Account
from actors.agent.runner_log import DEREGISTERED, OUTDATED, OUTDATED_EXIT, RunnerLog
from actors.model.frames import Launch, Observed, Phase, Workload
from actors.model.ports.machine import Engine, EngineError
from actors.model.runner import Exit
from actors.runtime import reached

T = TypeVar("T")
FIRST_RETRY = 0.5
LONGEST_RETRY = 30.0
REPAYMENT_WAIT = 60.0  # Past it, a crowded CPU is better than a job that never starts.
UNMEASURED_AFTER = 120.0


async def persist(attempt: Callable[[], Awaitable[T]]) -> T:
    """An engine's silence is no evidence about a runner, so it is asked until it answers."""
    wait = FIRST_RETRY
    while True:
        with contextlib.suppress(EngineError):
            return await attempt()
        await trio.sleep(wait)
        wait = min(wait * 2, LONGEST_RETRY)


class Tenant:
    def __init__(
        self,
        workload: Workload,
        engine: Engine,
        changed: Callable[["Tenant"], None],
        born_at: float | None,
    ) -> None:
        self.workload = workload
        self.engine = engine
        self.log = RunnerLog(workload.reusable)
        self.account = Account(workload.allocation, born_at)
        self.watched = False  # Measuring it has begun.
        self.image_id = ""
        self._has_docker_client: bool | None = None
        self.exit: Exit | None = None
        self.running = False  # Its program has been started, and has not been seen to end.
        self.stopping = False
        self._changed = changed
        self._starting = trio.CancelScope()

    @property
    def phase(self) -> Phase:
        if self.exit:
            return "ended"
        return "busy" if self.log.took_job else "online" if self.log.came_online else "starting"

    def observed(self, with_log: bool) -> Observed:
        meter, born_at = self.account.meter, self.account.born_at
        young = meter and born_at is not None and not reached(born_at + UNMEASURED_AFTER)
        return Observed(
            self.workload,
            self.phase,
            self.log.came_online,
            self.log.took_job,
            self.exit,
            meter.peaks if meter else None,
            self.image_id,
            self.log.tail if with_log else None,
            self.account.elastic(),
            meter.halves if meter else None,
            meter.unmeasured if meter and not young else "",
            self._has_docker_client,
        )

    async def live(self, launch: Launch | None, repaid: trio.Event | None) -> None:
        """With no `launch`, it is adopted. `repaid` says that its CPU is no longer lent out."""
        exit = await self._start(launch, repaid) if launch else None
        if not exit:
            if launch and launch.docker_mode != "none":
                self._has_docker_client = await self.engine.has_docker_client(self.workload.id)
            self.running = True
            if self._starting.cancel_called:  # The stop came too late to keep it from starting.
                self._changed(self)
            exit = await persist(self._follow)
            self.running = False
        await persist(lambda: self.engine.remove(self.workload.id))
        self.exit = self._explained(exit)
        self._changed(self)

    async def stop(self, even_if_busy: Callable[[], bool]) -> None:
        """The log is read afresh first, in case a job has only just begun."""
        self.stopping = True
        if not self.running:
            self._starting.cancel()
        else:
            await persist(lambda: self._stop(even_if_busy))
        self.stopping = False

    async def _start(self, launch: Launch, repaid: trio.Event | None) -> Exit | None:
        try:
            with self._starting:
                if repaid is not None:
                    with trio.move_on_after(REPAYMENT_WAIT):
                        await repaid.wait()
                self.image_id = await self.engine.start(launch)
                return None
        except EngineError as error:
            return Exit(cause=str(error))
        return Exit()

    async def _follow(self) -> Exit:
        self.log.forget_lines()
        return await self.engine.follow(self.workload.id, self._read)

    def _read(self, line: str) -> None:
        if self.log.read(line):
            self._changed(self)

    async def _stop(self, even_if_busy: Callable[[], bool]) -> None:
        if self.running and not even_if_busy():
            fresh = RunnerLog(self.workload.reusable)
            for line in await self.engine.log(self.workload.id):
                fresh.read(line)
            if fresh.took_job or self.log.took_job:
                self.log.came_online = self.log.took_job = True
                self._changed(self)
                return
        if self.running:
            await self.engine.stop(self.workload.id)

    def _explained(self, exit: Exit) -> Exit:
        log, cause = self.log, exit.cause
        if not log.took_job and not cause:
            outdated = OUTDATED.format(version="") if exit.code == OUTDATED_EXIT else ""
            # A registration dropped from a runner that had started is no fault of the next one.
            cause = (
                outdated if log.doom == DEREGISTERED and log.came_online else log.doom or outdated
            )
        well = exit.code == 0 and log.took_job and not exit.oom
        return replace(exit, cause=cause, log="" if well else log.tail)
