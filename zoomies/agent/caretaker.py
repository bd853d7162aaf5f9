"""Looks after the machine beside the agent actor: its figures, its health, and updates.

It sits on the link, where it reads errands off the orders and adds what it knows to each report.
"""

from collections.abc import Callable
from dataclasses import replace

import trio

from actors.model.checkup import Checkup
from actors.model.frames import Orders, Report
from actors.model.ports.link import Uplink
from zoomies.agent.checks import run_checks
from zoomies.agent.site import LocalSite
from zoomies.agent.updates.requests import Requests

CHECK_EVERY = 60.0
UPDATER_EVERY = 2.0


class Caretaker:
    def __init__(self, site: LocalSite, link: Uplink, requests: Requests | None) -> None:
        """The agent inside a controller takes no requests."""
        self._site, self._link, self._requests = site, link, requests
        self._updater = requests.updater() if requests else None
        self._checkup: Checkup | None = None
        self._check_round = 0
        self._check_due = trio.Event()

    def send(self, report: Report) -> None:
        self._link.send(replace(report, checkup=self._checkup, updater=self._updater))

    def hear(self, orders: Orders) -> None:
        errands = orders.errands
        if errands.check_round > self._check_round:
            self._check_round = errands.check_round
            self._check_due.set()
        if errands.update and self._requests:
            self._requests.pass_on(errands.update, errands.update_to)

    async def run(self, changed: Callable[[], None]) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._keep_checking, changed)
            while self._requests:
                await trio.sleep(UPDATER_EVERY)
                if (updater := self._requests.updater()) != self._updater:
                    self._updater = updater
                    changed()

    async def _keep_checking(self, changed: Callable[[], None]) -> None:
        while True:
            self._check_due = trio.Event()
            await self._site.remeasure()
            checks = await trio.to_thread.run_sync(
                run_checks, self._site.work_dir, self._site.local_daemon, abandon_on_cancel=True
            )
            self._checkup = Checkup(self._checkup.number + 1 if self._checkup else 1, checks)
            changed()
            with trio.move_on_after(CHECK_EVERY):
                await self._check_due.wait()
