"""An agent on a machine of its own: joining, and then running until it is told to stop."""

import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from random import Random

import structlog
import trio

from actors.agent.actor import AgentActor
from actors.agent.messages import REPORT_DUE
from actors.model.errors import Conflict
from actors.model.frames import JoinRequest
from actors.model.ports.machine import Site
from actors.model.schema import nest, validate
from actors.model.settings import AgentSettings, Settings
from actors.runtime import Crash, Stage, open_stage, set_clock
from transport.link.client import LinkClient, join
from zoomies.agent.identity import Identity, machine_name, read_identity, write_identity
from zoomies.agent.site import open_site, probe_machine
from zoomies.private_files import hold_folder

log = structlog.get_logger()


@contextmanager
def agent_folder(state_dir: Path) -> Iterator[Identity | None]:
    """Holds the state folder, and gives the identity that is in it."""
    try:
        with hold_folder(state_dir, "agent"):
            yield read_identity(state_dir)
    except OSError as error:
        raise Conflict(
            "state_unusable",
            f"cannot use {error.filename or state_dir} ({error.strerror}); "
            "put that right, or choose another --state-dir",
        ) from None


async def join_fleet(
    url: str,
    token: str,
    state_dir: Path,
    old: Identity | None,
    typed: Mapping[str, object],
    environment: Mapping[str, object],
) -> Identity:
    """An earlier join to the same controller lends its name, its settings and its credential."""
    url = url.rstrip("/")
    old = old if old and old.controller_url == url else None
    kept = {**(old.settings if old else {}), **typed}
    settings = _settings(kept, {key: it for key, it in environment.items() if key not in typed})
    asked = {
        "token": token.strip(),
        "name": settings.name or (old.name if old else machine_name()),
        "machine": await probe_machine(settings, state_dir),
        "capacity": settings.capacity,
        "labels": settings.labels,
        "agent_token": old.agent_token if old else "",
    }
    joined = await join(url, validate(JoinRequest, asked))
    # From here on the controller holds these, and an operator may change them there.
    kept = {key: it for key, it in kept.items() if key not in ("agent.capacity", "agent.labels")}
    identity = Identity(**dict(joined), controller_url=url, settings=kept)
    write_identity(state_dir, identity)
    return identity


async def run_agent(identity: Identity, state_dir: Path, environment: Mapping[str, object]) -> None:
    """Returns on SIGTERM or SIGINT, with every runner left running."""
    set_clock(time.time())
    settings = _settings(identity.settings, environment)
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with (
            open_site(settings, state_dir, identity.host_id) as site,
            open_stage(log_crash) as stage,
            trio.open_nursery() as nursery,
        ):
            link = LinkClient(identity.controller_url, identity.agent_token)
            nursery.start_soon(serve, stage, site, link, settings)
            log.info("the agent is running", host=identity.name, backends=site.machine.backends)
            if not site.machine.backends:
                log.warning("this host can run nothing yet", **site.machine.unavailable)
            await anext(signals)
            nursery.cancel_scope.cancel()


async def serve(stage: Stage, site: Site, link: LinkClient, settings: AgentSettings) -> None:
    agent = stage.supervise("agent", partial(AgentActor, site, link, settings, Random()))
    await link.run(agent.tell, partial(agent.tell, REPORT_DUE))


def log_crash(crash: Crash) -> None:
    log.error("an actor failed, and will be restarted", actor=crash.actor, exc_info=crash.error)


def _settings(stored: Mapping[str, object], environment: Mapping[str, object]) -> AgentSettings:
    return validate(Settings, nest({**stored, **environment})).agent
