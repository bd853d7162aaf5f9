"""Applies the CPU plan and the memory plan to the accounts of a machine's runners.

A pool that only observes gets the same decisions, which are recorded and take nothing from others.
"""

from collections.abc import Mapping
from dataclasses import replace

from actors.agent.account import Account
from actors.agent.cpu_plan import divide, is_hungry, share_out
from actors.agent.memory_plan import Lendable, loan_for, must_spill
from actors.model.frames import MemoryOutcome, Terms
from actors.sizing.bursts import memory_ceiling


def lend_cpu(accounts: Mapping[str, Account], terms: Terms, allowed: bool) -> None:
    """Planned afresh each time, so a runner that is left out returns to its guarantee."""
    room: dict[str, int] = {}
    for id, account in accounts.items():
        uses = account.uses if account.burst.cpu_mode != "off" else ()
        account.hungry = [
            part < len(uses) and is_hungry(uses[part], made.cpus, account.hungry[part])
            for part, made in enumerate(account.made)
        ]
        if allowed and any(account.hungry):
            ceiling = account.burst.max_cpus or terms.allocatable_cpus
            room[id] = ceiling - account.allocation.given.cpus
    guaranteed = sum(account.allocation.cpus for account in accounts.values())
    spare = terms.allocatable_cpus - guaranteed - terms.queued_cpus
    real = {id: it for id, it in room.items() if accounts[id].burst.cpu_mode == "automatic"}
    loans, supposed = share_out(spare, real), share_out(spare, room)
    for id, account in accounts.items():
        (runner, sidecar), hungry = account.made, account.hungry
        parts = divide(loans.get(id, 0), (runner.cpus * hungry[0], sidecar.cpus * hungry[1]))
        account.lent = [replace(it, cpus=n) for it, n in zip(account.lent, parts, strict=True)]
        would = 0 if id in real else supposed.get(id, 0)
        account.would_lend = replace(account.would_lend, cpus=would)


def lend_memory(account: Account, has: Lendable) -> Lendable:
    """Returns what is left to lend."""
    burst, given, uses = account.burst, account.allocation.given.memory_mb, account.uses
    if burst.memory_mode == "off" or not given or not uses:
        blind: MemoryOutcome = "unmeasured" if given else "unsupported"
        account.outcome = None if burst.memory_mode == "off" else blind
        return has
    real, left, total = burst.memory_mode == "automatic", has, 0
    room = memory_ceiling(burst, given) - given - account.lent_memory_mb
    account.outcome = "raised" if account.lent_memory_mb else "healthy"
    for part, (use, made) in enumerate(zip(uses, account.made, strict=False)):
        lent = account.lent[part]
        limit = made.memory_mb + lent.memory_mb
        loan, outcome = loan_for(use.memory_mb, limit, room - total, left)
        left, total = left.less(loan), total + loan
        if outcome != "healthy":
            account.outcome = outcome
        if real:
            unspilled = not any(it.swap_mb for it in account.lent)
            spills = unspilled and must_spill(use.memory_mb, limit, outcome)
            swap_mb = burst.spill_mb if spills else lent.swap_mb
            account.lent[part] = replace(lent, memory_mb=lent.memory_mb + loan, swap_mb=swap_mb)
    would = 0 if real else max(account.would_lend.memory_mb, total)
    account.would_lend = replace(account.would_lend, memory_mb=would)
    return left if real else has
