"""Hosts: their cards, their own pages, and what can be done to one with a single press."""

from collections import Counter
from dataclasses import dataclass

from starlette.responses import Response

from actors.model.host import Host
from actors.model.views import Board
from actors.sizing.offer import Offer
from actors.sizing.shape import score_of
from actors.sizing.survey import Survey
from zoomies.api.caller import Caller
from zoomies.api.operations import agents, hosts, work
from zoomies.api.views.common import name_order
from zoomies.api.views.hosts import UNHEARD, HostView
from zoomies.web.ask import Ask, Routes, page_of
from zoomies.web.questions import confirm

routes = Routes()
CARDS = 24
RUNNERS = 20
STATES = ("healthy", "throttled", "held", "cordoned", "paused", "silent")


@dataclass(frozen=True, slots=True)
class Card:
    host: HostView
    state: str
    earned: int  # Its score, were it not pinned.
    disk_free_mb: int | None
    spoken_for: bool  # A slot is free, and too little is uncommitted for any pool to use it.

    @property
    def disk_is_low(self) -> bool:
        least = max(self.host.machine.disk_total_mb / 10, 10 * 1024)
        return self.disk_free_mb is not None and self.disk_free_mb < least


def state_of(host: Host, board: Board) -> str:
    """The one word that matters most."""
    status = board.hosts.get(host.id, UNHEARD)
    if status.health != "healthy":
        return status.health
    if host.cordoned or not host.capacity:
        return "cordoned" if host.cordoned else "paused"
    return "throttled" if status.rung else "held" if status.hold else "healthy"


def card_of(caller: Caller, host: Host) -> Card:
    view = hosts.get(caller, host.id)
    free = view.usage.disk_free_mb if view.usage else None
    return Card(
        view,
        state_of(host, caller.board),
        score_of(host.machine),
        host.machine.disk_free_mb if free is None else free,
        bool(view.free and view.runners) and _spoken_for(caller, host),
    )


def _spoken_for(caller: Caller, host: Host) -> bool:
    snapshot, held = caller.snapshot, caller.board.committed[host.id]
    pools = [it for it in snapshot.pools.values() if it.active]
    survey = Survey([host], pools, snapshot.settings)
    cpus, memory_mb = survey.kinds[0].shape.allocatable
    offers = [fit.offer for it in pools for fit in survey.fits(it) if isinstance(fit.offer, Offer)]
    return bool(offers) and all(
        it.least.cpus > cpus - held.cpus or it.least.memory_mb > memory_mb - held.memory_mb
        for it in offers
    )


@routes.page("/hosts")
async def listing(ask: Ask) -> Response:
    caller, wanted, state = ask.caller, ask.query("q").lower(), ask.choice("state", STATES)
    groups, found = Counter[str](), []
    for host in caller.snapshot.hosts.values():
        group = it if (it := state_of(host, caller.board)) in STATES else "silent"
        groups[group] += 1
        if state in (None, group) and (not wanted or wanted in _searched(host)):
            found.append(host)
    found.sort(key=lambda it: name_order(it.name))
    page = page_of(found, CARDS, ask.offset(CARDS))
    cards = [card_of(caller, it) for it in page.items]
    return ask.page("hosts/list", page=page, cards=cards, groups={it: groups[it] for it in STATES})


def _searched(host: Host) -> str:
    labels = (f"{name}={value}" for name, value in host.labels.items())
    return " ".join((host.name, host.machine.os, host.machine.arch, *labels)).lower()


@routes.page("/hosts/{id}")
async def one(ask: Ask) -> Response:
    caller, host = ask.caller, ask.caller.snapshot.host(ask.id)
    card = card_of(caller, host)
    runners = await work.runners(caller, "live", None, host.id, RUNNERS, ask.offset(RUNNERS))
    busy = await work.runners(caller, "busy", None, host.id, 1, 0)
    return ask.page(
        "hosts/one",
        card=card,
        runners=runners,
        busy=busy.total,
    )


@routes.action("/hosts/{id}/cordon", "operator")
async def cordon(ask: Ask) -> Response:
    host = await hosts.cordon(ask.caller, ask.id, True)
    return ask.done(f"{host.name} is cordoned. Its runners stay, and it takes no new ones.")


@routes.action("/hosts/{id}/uncordon", "operator")
async def uncordon(ask: Ask) -> Response:
    host = await hosts.cordon(ask.caller, ask.id, False)
    return ask.done(f"{host.name} takes runners again.")


@routes.action("/hosts/{id}/lift", "operator")
async def lift(ask: Ask) -> Response:
    host = await hosts.clear_throttle(ask.caller, ask.id)
    return ask.done(f"The throttle on {host.name} is lifted.")


@routes.action("/hosts/{id}/recheck", "operator")
async def recheck(ask: Ask) -> Response:
    found = await agents.check_priority(ask.caller, ask.id)
    return ask.done(f"Its latest measurements earn a score of {found.measured_score}.")


@routes.action("/hosts/{id}/check", "operator")
async def check(ask: Ask) -> Response:
    await agents.check_health(ask.caller, ask.id)
    return ask.done("Its health is checked.")


@routes.form("/hosts/{id}/update", "admin")
async def update(ask: Ask) -> Response:
    name, release = ask.caller.snapshot.host(ask.id).name, ask.caller.snapshot.release
    return await confirm(
        ask,
        "Update",
        f"{name} to {release}",
        "Its agent restarts. Running jobs go on, and the new agent takes them over.",
        lambda: agents.update(ask.caller, ask.id),
        f"{name} is asked to update.",
    )


@routes.form("/hosts/{id}/drain", "operator")
async def drain(ask: Ask) -> Response:
    name = ask.caller.snapshot.host(ask.id).name
    return await confirm(
        ask,
        "Drain",
        name,
        "It is cordoned and its idle runners are removed. Running jobs finish first.",
        lambda: hosts.drain(ask.caller, ask.id, None),
        f"{name} is draining.",
    )


@routes.form("/hosts/{id}/delete", "admin")
async def delete(ask: Ask) -> Response:
    name = ask.caller.snapshot.host(ask.id).name
    return await confirm(
        ask,
        "Delete",
        name,
        "Delete only a machine that is gone for good. To come back it needs a new join token.",
        lambda: hosts.delete(ask.caller, ask.id, ask.confirmed),
        f"Deleted {name}.",
        to="/hosts",
        anyway="Delete it with its runners",
    )
