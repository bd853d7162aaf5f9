"""Controllers on one PostgreSQL take turns: each stands by until it holds the database's lock.

It then leads until it loses the lock, and stands by again. Nothing in memory outlives a term, so
a takeover is a restart in all but the process. The socket stays open throughout.
"""

import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import structlog
import trio

from actors.model.errors import Conflict
from actors.model.settings import Setting
from actors.model.snapshot import Change, Snapshot
from actors.model.tokens import ApiToken, digest
from actors.runtime import Unanswered
from zoomies.api.admission import Standby
from zoomies.api.server import listen_on, serving, url_of
from zoomies.install.own_key import FILE as TLS_KEY
from zoomies.install.own_key import own_key
from zoomies.private_files import hold_folder, write_durably
from zoomies.state_folder import ADMIN_TOKEN, CONTROLLER_URL
from zoomies.store import SqlStore
from zoomies.store.database import UNREACHABLE, Database, database_of
from zoomies.store.opening import peek, store_on, usable

ASK_EVERY = 0.25
LEADS = "another controller leads"
LAST_ANSWERS = 0.5  # For the requests that were waiting on the lost database.

log = structlog.get_logger()


class Term(NamedTuple):
    store: SqlStore
    listener: socket.socket


async def take_turns(
    state_dir: Path,
    url: str,
    environment: Mapping[str, object],
    lead: Callable[[Term], Awaitable[None]],
) -> None:
    """Returns when `lead` does. That is cancelled at the end of a term, and called at the next."""
    with ExitStack() as stack:
        with usable(state_dir):
            stack.enter_context(hold_folder(state_dir))
            with closing(database_of(state_dir, url)) as database:
                await trio.to_thread.run_sync(_check_files, database, state_dir)
                stored = await trio.to_thread.run_sync(peek, database, state_dir, Setting)
            settings = Snapshot(environment=environment).after(Change(tuple(stored))).settings
            listener = stack.enter_context(listen_on(settings.server.bind))
            write_durably(state_dir / CONTROLLER_URL, f"{url_of(listener)}\n".encode())
        while True:
            with closing(await _stand_by(state_dir, url, listener)) as database:
                if await _serve_term(database, state_dir, listener, lead):
                    return
            log.error("this controller has lost the database, and stands by; running jobs go on")


def _check_files(database: Database, state_dir: Path, standing_by: bool = False) -> str | None:
    """Finds now what would spoil a takeover later, and returns what to say of standing by.

    That is None until some controller has set the database up.
    """
    path, tokens = state_dir / ADMIN_TOKEN, peek(database, state_dir, ApiToken)
    if not tokens:
        return None
    if not path.exists():
        raise Conflict(
            "state_unusable",
            f"{path} is missing: copy it from the other controller, or replace the admin token by "
            "writing the output of `openssl rand -hex 32` there",
        )
    if standing_by and not (state_dir / TLS_KEY).exists():
        raise Conflict(
            "state_unusable",
            f"{state_dir / TLS_KEY} is missing, and hosts pin it: copy it from the leader",
        )
    with usable(state_dir):
        own = digest(path.read_text(errors="replace").strip())
    if any(it.token_hash == own for it in tokens):
        return LEADS
    return f"{LEADS}; its admin token is not the one in {path}, which will replace it at a takeover"


async def _stand_by(state_dir: Path, url: str, listener: socket.socket) -> Database:
    standby, said, checked = Standby(), "", None
    with ExitStack() as unclaimed, listener.dup() as own:
        async with serving(standby, own, tls=lambda: own_key(state_dir).tls):
            database = unclaimed.enter_context(closing(database_of(state_dir, url)))
            while True:
                try:
                    with database.explained():
                        if await trio.to_thread.run_sync(database.claim):
                            break
                    if not checked:
                        check = partial(_check_files, database, state_dir, standing_by=True)
                        checked = await trio.to_thread.run_sync(check)
                    why = checked or LEADS
                except Conflict as failure:
                    if failure.code != UNREACHABLE:
                        raise
                    why = failure.message
                    unclaimed.close()
                    database = unclaimed.enter_context(closing(database_of(state_dir, url)))
                if why != said:
                    log.info("the controller is standing by", url=url_of(own), because=why)
                    said = why
                await trio.sleep(ASK_EVERY)
            standby.over.set()
        unclaimed.pop_all()
    return database


async def _serve_term(
    database: Database,
    state_dir: Path,
    listener: socket.socket,
    lead: Callable[[Term], Awaitable[None]],
) -> bool:
    """Whether `lead` returned."""

    async def watch() -> None:
        while database.held:  # noqa: ASYNC110  (another thread and a clock decide it)
            await trio.sleep(ASK_EVERY / 2)
        await trio.sleep(LAST_ANSWERS)
        term.cancel_scope.cancel()

    own_key(state_dir)  # Made now, so that it is there to be copied to a standby.
    finished = False
    try:
        async with store_on(database, state_dir) as store, trio.open_nursery() as term:
            term.start_soon(watch)
            await lead(Term(store, listener.dup()))
            finished = True
            term.cancel_scope.cancel()
    except* (Unanswered, Conflict) as failures:
        if lasting := failures.subgroup(lambda it: getattr(it, "code", UNREACHABLE) != UNREACHABLE):
            raise lasting from None
        log.warning("the fleet could not be loaded", cause=repr(failures.exceptions))
        await trio.sleep(ASK_EVERY)
    return finished
