"""The controller: the actors, wired to the store, GitHub, the agent link and the HTTP server."""

import gc
import resource
import signal
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import structlog
import trio

from actors.config import tokens
from actors.fleet import Fleet, open_fleet
from actors.model.errors import Conflict
from actors.model.settings import Setting
from actors.model.snapshot import Change, Snapshot
from actors.model.tokens import mint
from actors.runtime import Crash, now, set_clock
from actors.world import World
from transport.github.rest import RestGitHub
from transport.github.wire import open_wire
from transport.link.server import LinkServer
from zoomies.agent.embedded import SwitchedLink, embed_agent
from zoomies.api.admission import Admission
from zoomies.api.front import Front
from zoomies.api.server import listen_on, serving, url_of
from zoomies.chronicler import Chronicler
from zoomies.install.own_key import own_key
from zoomies.private_files import private_file, write_durably
from zoomies.standby import Term, take_turns
from zoomies.state_folder import ADMIN_TOKEN, CONTROLLER_URL
from zoomies.store import SqlStore, open_store

PRUNE_EVERY = 3600.0
SUM_EVERY = 300.0
YOUNG_OBJECTS = 10_000  # At the default of 700, parked polls grow old and cause full collections.
LONGEST_STOP = 8.0
SHORTEST_TOKEN = 32

log = structlog.get_logger()


@dataclass(frozen=True, slots=True, repr=False)
class Controller:
    url: str
    token: str  # The admin's.
    fleet: Fleet
    store: SqlStore
    first_link: str | None  # Creates the first account, if there was none at the start.


@asynccontextmanager
async def open_controller(
    state_dir: Path,
    listen: str | None = None,
    *,
    agent: bool = True,
    settings: Mapping[str, object] | None = None,
    term: Term | None = None,
) -> AsyncIterator[Controller]:
    """Serves until the block ends, and leaves jobs running. Raises `Refused` if it cannot start.

    `settings` win over stored ones, as the environment's do. Port 0 takes any that is free. Without
    a `term` as leader, it opens the SQLite database in the state folder.
    """
    environment = _environment(settings, listen, agent)
    set_clock(time.time())
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        store = term.store if term else await enter(open_store(state_dir))
        # Settings that do not hold together are refused here; the config actor could only crash.
        stored = Change(tuple(await store.documents(Setting)))
        starting = Snapshot(environment=environment).after(stored).settings
        listener = stack.enter_context(term.listener if term else listen_on(starting.server.bind))
        url = url_of(listener)
        token = _leave_directions(state_dir, url)
        github = partial(RestGitHub, send=await enter(open_wire()))
        link_server = LinkServer()
        link = SwitchedLink(link_server, lambda: store.leading)
        world = World(
            store,
            link,
            github,
            store.epoch,
            snapshot=Snapshot(release=version("zoomies")),
            pins=lambda: own_key(state_dir).pins,
        )
        fleet = await enter(open_fleet(world, environment, _log))
        await fleet.edit(lambda draft: tokens.enrol(draft, token))
        if starting.agent.embedded:
            await enter(embed_agent(fleet, link, state_dir, one_of_several=bool(term)))
        chores = await enter(trio.open_nursery())
        stack.callback(chores.cancel_scope.cancel)
        chores.start_soon(_prune, fleet, store)
        chronicler = Chronicler(fleet, store)
        chores.start_soon(chronicler.run)
        chores.start_soon(_sum_jobs, store)
        front = Front(fleet, link_server, store.listings, chronicler, state_dir)
        admission = Admission(front, fleet, store)
        await enter(
            serving(admission, listener, admission.most_connections, lambda: own_key(state_dir).tls)
        )
        stack.callback(link_server.close)
        yield Controller(url, token, fleet, store, front.reception.first_link(url))


async def run(
    state_dir: Path,
    listen: str | None,
    agent: bool,
    settings: Mapping[str, object],
    database_url: str | None = None,
) -> None:
    """The foreground program, which ends on SIGTERM or SIGINT."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS reports a limit that it will not grant.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # A socket a host.
    ready, stop, environment = False, trio.Event(), _environment(settings, listen, agent)

    async def serve(term: Term | None = None) -> None:
        nonlocal ready
        async with open_controller(state_dir, settings=environment, term=term) as it:
            gc.unfreeze()  # An earlier term's fleet is garbage now.
            gc.collect()
            gc.freeze()  # Or each full collection walks all the libraries while webhooks wait.
            gc.set_threshold(YOUNG_OBJECTS)
            log.info("the controller is ready", url=it.url, token_in=str(state_dir / ADMIN_TOKEN))
            if it.first_link:  # For whoever started it, and so not in the log.
                print(f"Create the first account at {it.first_link}", flush=True)
            ready = True
            try:
                await stop.wait()
            finally:
                ready = False

    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with trio.open_nursery() as nursery:
            if database_url:
                nursery.start_soon(take_turns, state_dir, database_url, environment, serve)
            else:
                nursery.start_soon(serve)
            await anext(signals)
            log.info("the controller is stopping; running jobs go on")
            stop.set()
            if not ready:  # It may be standing by, or waiting for an engine that does not answer.
                nursery.cancel_scope.cancel()
            # A term that is lost just now must not be followed by standing by.
            nursery.cancel_scope.relative_deadline = LONGEST_STOP


def _environment(
    settings: Mapping[str, object] | None, listen: str | None, agent: bool
) -> dict[str, object]:
    environment = dict(settings or {})
    environment |= {"server.bind": listen} if listen else {}
    return environment | ({} if agent else {"agent.embedded": False})


def _leave_directions(state_dir: Path, url: str) -> str:
    """Writes the files by which commands find the controller, and returns the admin token."""
    path = state_dir / ADMIN_TOKEN
    try:
        if not path.exists():
            write_durably(path, f"{mint('zoo')}\n".encode())
        token = private_file(path).read_text(errors="replace").strip()
        write_durably(state_dir / CONTROLLER_URL, f"{url}\n".encode())
    except OSError as error:
        raise Conflict(
            "state_unusable",
            f"cannot use {error.filename or state_dir} ({error.strerror}): make room if the disk "
            "is full, and let this account read and write it",
        ) from None
    if len(token) < SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise Conflict("state_unusable", f"{path} holds no token: delete it to get a new one")
    return token


async def _prune(fleet: Fleet, store: SqlStore) -> None:
    while True:
        keep = fleet.snapshot.settings.retention
        try:
            await store.prune(now() - keep.jobs, now() - keep.runners)
            await store.prune_chronicle(now() - keep.samples)
        except Exception:
            log.exception("old jobs and runners could not be pruned; it will be tried again")
        await trio.sleep(PRUNE_EVERY)


async def _sum_jobs(store: SqlStore) -> None:
    while True:
        try:
            await store.sum_jobs(now())
        except Exception:
            log.exception("the totals of jobs could not be updated; it will be tried again")
        await trio.sleep(SUM_EVERY)


def _log(crash: Crash) -> None:
    log.error("an actor crashed, and restarts", actor=crash.actor, exc_info=crash.error)
