"""The agent actor owns what really runs on its machine.

It adopts what an earlier agent left, starts each runner id at most once, and stops a runner only
when told to by id. It reports when something changes, and otherwise once a heartbeat.
"""

from collections import deque
from random import Random

from actors.agent.messages import REPORT_DUE, ReportDue
from actors.agent.prewarming import Prewarming
from actors.agent.steward import Replan, Steward
from actors.agent.tenant import Tenant, persist
from actors.model.frames import NO_STAMP, Launch, Observed, Orders, Report, Usage, Workload
from actors.model.host import Machine
from actors.model.ports.link import Uplink
from actors.model.ports.machine import Site
from actors.model.runner import Exit
from actors.model.settings import AgentSettings, Backend
from actors.runtime import Actor, message, now
from actors.sizing.usage import is_news

STARTS_REMEMBERED = 4096
HEARTBEATS_UNANSWERED = 3
ANSWER_WITHIN = 5.0


@message
class _Changed:
    tenant: Tenant | None = None


@message
class _Probed:
    pass


@message
class _Unanswered:
    pass


@message
class _Adopted:
    backend: Backend
    workloads: list[Workload]


class AgentActor(Actor):
    def __init__(self, site: Site, link: Uplink, settings: AgentSettings, random: Random) -> None:
        self._site, self._link, self._settings = site, link, settings
        self._session = f"{random.getrandbits(64):016x}"
        self._number = 0
        self._orders = Orders(NO_STAMP, self._session)
        self._tenants: dict[str, Tenant] = {}
        self._ended: dict[str, int] = {}  # The first report to say so.
        self._started: deque[str] = deque(maxlen=STARTS_REMEMBERED)
        self._adopted: dict[Backend, bool] = {}
        self._machine: Machine | None = None
        self._machine_from = 0  # The first report to carry it; 0 once the controller has it.
        self._prewarming = Prewarming(self, site, settings, random, lambda: self.post(REPORT_DUE))
        self._steward = Steward(self, site, settings, self._tenants, lambda: self.post(_Changed()))
        self._runners: tuple[Observed, ...] | None = None  # As last reported, while that holds.
        self._usage: Usage | None = None  # As last reported.
        self._unsent, self._answering = True, False

    def start(self) -> None:
        self.spawn(self._site.watch, lambda: self.post(_Probed()))
        self._probe()

    def receive(self, message: object) -> None:
        match message:
            case ReportDue():
                self._unsent = True
                if self._site.machine is not self._machine:
                    self._probe()
            case Orders():
                self._obey(message)
                self._unsent, self._runners = True, None
            case _Changed(tenant):
                if tenant and self._tenants.get(tenant.workload.id) is tenant:
                    if tenant.exit:
                        self._ended.setdefault(tenant.workload.id, self._number + 1)
                    self._enforce(tenant)
                    self._steward.review(tenant)
                self._unsent, self._runners = True, None
            case Replan():
                self._steward.due = True
            case _Probed():
                self._probe()
            case _Unanswered():
                self._steward.cut_off()
            case _Adopted(backend, workloads):
                self._adopted[backend] = self._unsent = True
                for workload in workloads:
                    if workload.id not in self._tenants:
                        self._house(workload, None)

    def settle(self) -> None:
        if self._steward.due:
            self._steward.settle()
        # Until it knows what is here, a report would say that running jobs have vanished.
        if self._unsent and all(self._adopted.values()):
            self._report()

    def _report(self) -> None:
        steward, interval = self._steward, self._settings.heartbeat_interval
        asking = (steward.active or steward.is_cut_off) and not self._answering
        if asking and _Unanswered() not in self.deadlines:
            last = now() + (HEARTBEATS_UNANSWERED - 1) * interval
            self.at(last + ANSWER_WITHIN, _Unanswered())
        if self._runners is None or steward.active:
            logs = self._orders.logs
            self._runners = tuple(it.observed(id in logs) for id, it in self._tenants.items())
        self._unsent = self._answering = False
        self._number += 1
        self._usage = steward.usage
        self._link.send(
            Report(
                self._session,
                self._number,
                self._orders.stamp,
                self._runners,
                self._machine if self._machine_from else None,
                self._usage,
                self._prewarming.states,
                asking=asking,
            )
        )
        self.at(now() + interval, REPORT_DUE)

    def _probe(self) -> None:
        machine, steward = self._site.machine, self._steward
        if is_news(self._usage, steward.usage, machine, self._orders.terms.reserve_memory_mb):
            self._unsent = steward.due = True
        if machine is not self._machine:
            self._machine, self._machine_from, self._unsent = machine, self._number + 1, True
            for backend in machine.backends:
                if backend not in self._adopted:
                    self._adopted[backend] = False
                    self.spawn(self._adopt, backend)

    async def _adopt(self, backend: Backend) -> _Adopted:
        return _Adopted(backend, await persist(self._site.engine(backend).adopt))

    def _obey(self, orders: Orders) -> None:
        last = self._orders
        if orders.session != self._session or orders.stamp < last.stamp:
            return
        self._orders, self._answering = orders, True
        self.cancel(_Unanswered())
        self._steward.obey(orders.terms)
        if last.stamp != NO_STAMP and orders.stamp[:2] != last.stamp[:2]:
            self._machine_from = self._number + 1
        elif orders.heard >= self._machine_from:
            self._machine_from = 0
        for id in [id for id, number in self._ended.items() if number <= orders.heard]:
            del self._ended[id], self._tenants[id]
        for launch in orders.start:
            if launch.workload.id not in self._tenants and launch.workload.id not in self._started:
                self._started.append(launch.workload.id)
                self._house(launch.workload, launch)
        for id in orders.stop + orders.kill:
            if tenant := self._tenants.get(id):
                self._enforce(tenant)
        self._prewarming.follow(orders.prewarm)

    def _house(self, workload: Workload, launch: Launch | None) -> None:
        usable = workload.backend in self._adopted
        engine = self._site.engine(
            workload.backend if usable else next(iter(self._adopted), "process")
        )
        tenant = self._tenants[workload.id] = Tenant(
            workload, engine, lambda it: self.post(_Changed(it)), now() if launch else None
        )
        self._runners = None
        if usable:
            tenant.running = launch is None
            self.spawn(tenant.live, launch, self._steward.repayment())
        else:
            tenant.exit = Exit(cause=f"this host does not offer the {workload.backend} backend")
            self.post(_Changed(tenant))

    def _enforce(self, tenant: Tenant) -> None:
        id, log = tenant.workload.id, tenant.log
        unwanted = (id in self._orders.stop or log.doom) and not log.took_job
        if (unwanted or id in self._orders.kill) and not tenant.stopping and not tenant.exit:
            tenant.stopping = True
            self.spawn(tenant.stop, lambda: id in self._orders.kill)
