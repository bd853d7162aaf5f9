"""A pool never has more runners than its maximum.

The runners of a host that went unheard for five minutes do not count: the pool was right to
replace them, and they may still finish their jobs.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

from actors.host.actor import GONE_AFTER
from actors.model.frames import Report
from actors.model.host import Host
from actors.model.pool import Pool
from actors.runtime import now, reached
from zoomies.sim.checkers.checker import Checker, Scene
from zoomies.sim.pretend import PretendRunner
from zoomies.sim.testbed import SimHost


@dataclass(slots=True)
class _Contact:
    heard_at: float
    back_at: float = -math.inf  # When its last long silence ended.
    session: str = ""
    number: int = 0

    def given_up(self, created_at: float) -> bool:
        return created_at <= self.back_at or reached(self.heard_at + GONE_AFTER)


class MaxRunners(Checker):
    name = "max_runners"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._most: dict[str, int] = {}  # An automatic pool's maximum moves.
        self._contacts: dict[str, _Contact] = {}
        self._runners = defaultdict[str, list[tuple[PretendRunner, _Contact, float]]](list)
        scene.bed.on_report = self._heard

    def configured(self, document: Host | Pool) -> None:
        if isinstance(document, Host):
            self._contacts.setdefault(document.id, _Contact(now()))
        else:
            most = document.max_runners if document.enabled else 0
            self._most[document.id] = max(self._most.get(document.id, 0), most)

    def started(self, host: SimHost, runner: PretendRunner) -> None:
        workload = runner.launch.workload
        row = self.scene.bed.store.runner_rows.get(workload.id)
        runners, most = self._runners[workload.pool_id], self._most[workload.pool_id]
        runners.append((runner, self._contacts[host.id], row.created_at if row else 0.0))
        if len(runners) > most:
            runners[:] = (it for it in runners if not it[0].exit)
        if len(runners) > most:
            count = sum(not contact.given_up(created_at) for _, contact, created_at in runners)
            if count > most:
                name = self.scene.config.pools[workload.pool_id].name
                self.broken(f"pool {name} has {count} runners, and may have {most}")

    def _heard(self, host_id: str, report: Report) -> None:
        contact, moment = self._contacts[host_id], now()
        if report.number > contact.number or report.session != contact.session:
            if moment - contact.heard_at > GONE_AFTER - 0.001:
                contact.back_at = moment
            contact.heard_at, contact.session = moment, report.session
            contact.number = report.number
