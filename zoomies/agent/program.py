"""An agent on a machine of its own, running until it is told to stop."""

import os
import signal
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import structlog
import trio

from actors.agent.actor import AgentActor
from actors.agent.messages import REPORT_DUE
from actors.model.frames import Orders
from actors.model.ports.machine import Site
from actors.model.schema import nest, validate
from actors.model.settings import AgentSettings, Settings
from actors.runtime import Crash, Stage, open_stage, set_clock
from transport.link.client import LinkClient
from zoomies.agent.caretaker import Caretaker
from zoomies.agent.identity import Identity
from zoomies.agent.services import wsl
from zoomies.agent.services.service import AGENT_UP
from zoomies.agent.site import open_site
from zoomies.agent.updates.requests import Requests
from zoomies.typed import words

WSL_SESSION_CHECK = 60.0

log = structlog.get_logger()


async def signalled() -> None:
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        await anext(signals)


async def run_agent(
    identity: Identity,
    state_dir: Path,
    environment: Mapping[str, object],
    stopped: Callable[[], Awaitable[object]] = signalled,
) -> None:
    """Returns when `stopped` does, with every runner left running."""
    set_clock(time.time())
    os.environ.update(identity.variables | dict(os.environ))
    settings = agent_settings(identity.settings, environment)
    standbys = [replace(identity.route, url=it, via="") for it in words([settings.standby_urls])]
    with ExitStack() as routes:
        url, *others = (routes.enter_context(it.opened()) for it in (identity.route, *standbys))
        link = LinkClient(url, identity.agent_token, identity.route.tls(), others)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_attend, identity, state_dir, link, settings)
            if wsl.in_wsl2():
                nursery.start_soon(keep_distro_up, state_dir, identity.wsl_declined)
            await stopped()
            nursery.cancel_scope.cancel()


async def _attend(
    identity: Identity, state_dir: Path, link: LinkClient, settings: AgentSettings
) -> None:
    async with (
        open_site(settings, state_dir, identity.host_id) as site,
        open_stage(log_crash) as stage,
        trio.open_nursery() as nursery,
    ):
        caretaker = Caretaker(site, link, Requests(state_dir, identity.service))
        agent = stage.supervise("agent", partial(AgentActor, site, caretaker, settings, Random()))
        answered = False

        def obey(orders: Orders) -> None:
            nonlocal answered
            if orders.session and not answered:
                answered = True
                with suppress(OSError):  # A full disk is no reason to stop minding jobs.
                    (state_dir / AGENT_UP).touch(0o600)
            caretaker.hear(orders)
            agent.tell(orders)

        log.info("the agent is running", host=identity.name, backends=site.machine.backends)
        if not site.machine.backends:
            log.warning("this host can run nothing yet", **site.machine.unavailable)
        nursery.start_soon(caretaker.run, partial(agent.tell, REPORT_DUE))
        await link.run(obey, partial(agent.tell, REPORT_DUE))


async def keep_distro_up(state_dir: Path, only_the_session: bool) -> None:
    distro, said = wsl.Distro(state_dir), set()
    steps = [distro.session()] if only_the_session else distro.steps()
    while True:
        outcomes = await trio.to_thread.run_sync(list, wsl.ensure(steps), abandon_on_cancel=True)
        for done, sentence in outcomes:
            if sentence not in said:
                said.add(sentence)
                (log.info if done else log.warning)("keeping this WSL2 distro up", step=sentence)
        steps = [distro.session()]
        await trio.sleep(WSL_SESSION_CHECK)


async def serve(stage: Stage, site: Site, link: LinkClient, settings: AgentSettings) -> None:
    """The agent of a pretend machine, which has nothing to check or to update."""
    agent = stage.supervise("agent", partial(AgentActor, site, link, settings, Random()))
    await link.run(agent.tell, partial(agent.tell, REPORT_DUE))


def log_crash(crash: Crash) -> None:
    log.error("an actor failed, and will be restarted", actor=crash.actor, exc_info=crash.error)


def agent_settings(
    stored: Mapping[str, object], environment: Mapping[str, object]
) -> AgentSettings:
    """A setting that only another release knows is left out, so that a rollback can start."""
    known = {key: it for key, it in stored.items() if key[6:] in AgentSettings.model_fields}
    return validate(Settings, nest({**known, **environment})).agent
