"""Keeps the limits of a machine's containers where the terms and the plans want them.

It measures busy runners, plans after each sample, and changes one container at a time: every quota
that must fall before any that may rise, and before a new runner starts. On a machine with nothing
to measure and no throttle it does nothing at all.
"""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace

import trio

from actors.agent.account import NO_BURST, Account, Pair
from actors.agent.lending import lend_cpu, lend_memory
from actors.agent.lent_share import LentShare
from actors.agent.memory_plan import is_near, lendable
from actors.agent.meter import Meter
from actors.agent.tenant import Tenant
from actors.model.frames import NO_TERMS, Terms, Usage
from actors.model.ports.machine import EngineError, Site
from actors.model.runner import Folders
from actors.model.settings import AgentSettings
from actors.runtime import Actor, message, now, reached
from actors.sizing.pressure import reading_of
from actors.sizing.usage import believable

SLOW, FAST = 5.0, 1.0
RETRY_AFTER = 5.0


@message
class Replan:
    because: str


SAMPLED = Replan("a runner was measured")


class Steward:
    def __init__(
        self,
        actor: Actor,
        site: Site,
        settings: AgentSettings,
        tenants: Mapping[str, Tenant],
        changed: Callable[[], None],
    ) -> None:
        self._actor, self._site, self._settings = actor, site, settings
        self._tenants, self._changed = tenants, changed
        self.terms: Terms | None = None  # Until the controller has spoken, nothing is touched.
        self.active = False  # Some limit has moved, or may.
        self.is_cut_off = False
        self.due = False
        self._lent_share = LentShare()
        self._applying = False
        self._repaid: trio.Event | None = None

    @property
    def usage(self) -> Usage | None:
        return self._lent_share.onto(self._site.usage, self._site.machine.cpus, now())

    def obey(self, terms: Terms) -> None:
        self.is_cut_off = False
        if terms != self.terms:
            self.terms, self.due = terms, True

    def cut_off(self) -> None:
        """With no controller to say otherwise, every runner returns to its guarantee."""
        self.obey(replace(self.terms or NO_TERMS, cpu_factor=1.0, pressed=True))
        self.is_cut_off = True

    def repayment(self) -> trio.Event | None:
        """Set once the others hold no CPU that a runner housed just now is guaranteed."""
        self.due = True
        if self.active and self._repaid is None:
            self._repaid = trio.Event()
        return self._repaid

    def review(self, tenant: Tenant) -> None:
        self.due = True
        if tenant.log.took_job and tenant.running and not tenant.watched:
            tenant.watched = True
            self._actor.spawn(self._watch, tenant)

    def settle(self) -> None:
        self.due = False
        live = {id: it for id, it in self._tenants.items() if not it.exit}
        terms, accounts = self.terms, [it.account for it in live.values()]
        throttled = bool(terms and terms.cpu_factor < 1 and live)
        self.active = throttled or self._applying or any(it.meter or it.moved for it in accounts)
        if self.active and terms:
            self._plan(live, terms)
            if not self._applying and self._next_step():
                self._applying = True
                self._actor.spawn(self._apply)
        owing = (it.running and it.account.owes for it in live.values())
        if self._repaid is not None and not any(owing):
            self._repaid.set()
            self._repaid = None

    def _plan(self, live: Mapping[str, Tenant], terms: Terms) -> None:
        machine, bursts = self._site.machine, {it.pool_id: it for it in terms.bursts}
        accounts = {id: tenant.account for id, tenant in live.items()}
        self._lent_share.note(sum(it.lent_cpus_in_use for it in accounts.values()), now())
        usage = believable(self.usage, machine)
        reading = reading_of(usage, machine.cpus, terms.reserve_memory_mb)
        promised, idle = 0, []
        for tenant in live.values():
            account = tenant.account
            account.burst = bursts.get(tenant.workload.pool_id, NO_BURST)
            promised += account.lent_memory_mb
            if tenant.phase == "online":
                idle.append(account.allocation.memory_mb)
            else:
                promised += account.allocation.memory_mb
        calm = reading.cpu == "calm" and reading.memory != "over"
        lend_cpu(accounts, terms, calm and not terms.pressed)
        available_mb = usage.memory_available_mb if usage else None
        if available_mb is not None:
            available_mb -= sum(it.lent_memory_unused for it in accounts.values())
        has = lendable(machine.memory_mb, available_mb, terms, promised, idle)
        for account in accounts.values():
            if account.meter:
                has = lend_memory(account, has)
            account.decide(self._factor(account, terms))

    def _factor(self, account: Account, terms: Terms) -> float:
        if terms.cpu_factor < 1 and account.born_at is not None:
            grown_at = account.born_at + self._settings.bootstrap_cpu_grace
            if not reached(grown_at):
                self._replan_at(grown_at, "a runner's grace is over")
                return 1.0
        return terms.cpu_factor

    def _replan_at(self, when: float, because: str) -> None:
        replan = Replan(because)
        self._actor.at(min(when, self._actor.deadlines.get(replan, when)), replan)

    def _next_step(self) -> tuple[Tenant, Pair] | None:
        running = [it for it in self._tenants.values() if it.running]
        owed = any(it.account.owes for it in running)
        for tenant in sorted(running, key=lambda it: not it.account.owes):
            account = tenant.account
            if account.retry_at is not None and not reached(account.retry_at):
                self._replan_at(account.retry_at, "the engine is worth another try")
                continue
            limits = account.capped(account.most) if owed else account.wanted
            if limits != account.applied:
                return tenant, limits
        return None

    async def _apply(self) -> Replan:
        """One step. The plan is made again before the next."""
        if step := self._next_step():
            tenant, limits = step
            account = tenant.account
            account.most = [max(a, b.cpus) for a, b in zip(account.most, limits, strict=True)]
            try:
                await tenant.engine.limit(tenant.workload.id, *account.change_to(limits))
            except EngineError:
                account.applied, account.retry_at = None, now() + RETRY_AFTER
            else:
                account.applied, account.retry_at = limits, None
                account.most = [it.cpus for it in limits]
            self._changed()
        self._applying = False
        return Replan("a limit was changed")

    async def _watch(self, tenant: Tenant) -> None:
        account, id, meter = tenant.account, tenant.workload.id, Meter()
        while tenant.running:
            began = trio.current_time()
            try:
                if not (found := await tenant.engine.measure(id)):
                    break
                counters = tuple(filter(None, found))
                if account.born_at is None:
                    account.learn(counters)
                meter.read(counters, now(), sum(account.most))
            except EngineError:
                meter.uses = ()
            first, account.meter = not account.meter, meter
            if first:
                self._changed()  # The report asks for fresh terms.
            if first and tenant.workload.folders != Folders():
                self._actor.spawn(self._watch_folders, tenant, meter)
            self._actor.post(SAMPLED)
            await trio.sleep_until(began + (FAST if first or _is_urgent(account) else SLOW))
        meter.uses = ()

    async def _watch_folders(self, tenant: Tenant, meter: Meter) -> None:
        """Apart, since a job can make `df` slow, and that must not delay a loan."""
        while tenant.running:
            with contextlib.suppress(EngineError):
                meter.read_folders(await tenant.engine.scratch(tenant.workload.id))
            await trio.sleep(SLOW)


def _is_urgent(account: Account) -> bool:
    if account.burst.cpu_mode == "automatic":
        return True
    uses = account.uses if account.burst.memory_mode == "automatic" else ()
    return any(is_near(use, it.memory_mb) for use, it in zip(uses, account.wanted, strict=False))
