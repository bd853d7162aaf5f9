"""Operations on the fleet as a whole."""

from collections import Counter
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any, cast

from actors.config import settings as stored
from actors.config.draft import Draft, redacted, value_at
from actors.config.environment import merged
from actors.model.errors import NotFound
from actors.model.runner import RunnerState
from actors.model.schema import suggest
from actors.model.settings import Settings
from actors.problems import find_problems
from actors.runtime import now
from zoomies.api.caller import Caller, needs
from zoomies.api.views.common import Page
from zoomies.api.views.fleet import (
    EventView,
    ProblemView,
    SettingView,
    StatusView,
    event_view,
    problem_views,
    slots_of,
)
from zoomies.api.views.hosts import UNHEARD
from zoomies.environment import variable_of

RELEASE = version("zoomies")


@needs("viewer")
def settings(caller: Caller, keys: Iterable[str] = stored.KEYS) -> list[SettingView]:
    snapshot = caller.snapshot
    values, defaults = (it.model_dump(mode="json") for it in (snapshot.settings, Settings()))
    return [
        SettingView(
            key=key,
            value=redacted(key, value_at(values, key)),
            source=(
                "environment"
                if key in snapshot.environment
                else "database"
                if key in snapshot.stored_settings
                else "default"
            ),
            default=value_at(defaults, key),
            variable=variable_of(key),
            description=stored.KEYS[key].description or "",
        )
        for key in keys
    ]


@needs("viewer")
def setting(caller: Caller, key: str) -> SettingView:
    if key not in stored.KEYS:
        hint = suggest(key, stored.KEYS) or "; see `zoomies config list`"
        raise NotFound(f"there is no setting {key!r}{hint}")
    return settings(caller, [key])[0]


@needs("admin")
async def change_settings(caller: Caller, values: Mapping[str, object]) -> list[SettingView]:
    def make(draft: Draft) -> None:
        old = draft.snapshot.stored_settings.get("runners.env")
        stored.change(draft, merged(values, "runners.env", cast("Any", old.value) if old else {}))

    await caller.edit(make)
    return settings(caller, values)


@needs("viewer")
def problems(caller: Caller) -> list[ProblemView]:
    return problem_views(find_problems(caller.snapshot, caller.board, now()))


@needs("viewer")
async def audit(
    caller: Caller, kind: str | None, subject: str | None, limit: int, offset: int
) -> Page[EventView]:
    found, total = await caller.listings.events(
        kind=kind, subject=subject, limit=limit, offset=offset
    )
    items = [event_view(it) for it in found]
    return Page[EventView](items=items, total=total, limit=limit, offset=offset)


@needs("viewer")
def status(caller: Caller, found: list[ProblemView] | None = None) -> StatusView:
    """`found` spares looking for the problems again."""
    board, everyone = caller.board, caller.snapshot.hosts.values()
    slots, free_slots = slots_of(caller.snapshot, board)
    pools = board.pools.values()
    runners = sum((Counter(it.runners) for it in pools), Counter[RunnerState]())
    waits = [it.oldest_queued_at for it in pools if it.oldest_queued_at is not None]
    return StatusView(
        version=RELEASE,
        installations=len(caller.snapshot.installations),
        pools=len(caller.snapshot.visible_pools),
        hosts=Counter(board.hosts.get(it.id, UNHEARD).health for it in everyone),
        cordoned_hosts=sum(it.cordoned for it in everyone),
        slots=slots,
        free_slots=free_slots,
        runners=runners,
        jobs_queued=sum(it.queued for it in pools),
        jobs_unmatched=sum(sum(it.unmatched.values()) for it in board.installations.values()),
        oldest_queued_at=min(waits, default=None),
        problems=Counter(it.severity for it in (problems(caller) if found is None else found)),
    )
