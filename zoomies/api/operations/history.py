"""Operations on the fleet's past."""

import math
from dataclasses import asdict

from actors.runtime import now
from zoomies.api.caller import Caller, needs
from zoomies.api.views.common import Page
from zoomies.api.views.history import HistoryView, Point, ScalingEventView
from zoomies.chronicler import SAMPLE_EVERY


@needs("viewer")
async def history(caller: Caller, window: float, points: int = 120) -> HistoryView:
    """The last `window` seconds, in about so many points."""
    window = min(window, now())
    step = int(max(math.ceil(window / points / SAMPLE_EVERY), 1) * SAMPLE_EVERY)
    found = [
        Point(
            at=it.at,
            queued=it.queued,
            busy=it.busy,
            runners=it.runners,
            slots=it.slots,
            oldest_wait_s=round(it.oldest_wait, 3),
            started=it.started,
            mean_wait_s=round(it.total_wait / it.started, 3) if it.started else None,
            max_wait_s=round(it.max_wait, 3) if it.started else None,
        )
        for it in await caller.listings.periods(now() - window, step)
    ]
    return HistoryView(step_s=step, points=found)


@needs("viewer")
async def scaling_events(
    caller: Caller, pool: str | None, limit: int, offset: int
) -> Page[ScalingEventView]:
    found, total = await caller.listings.scaling_events(
        pool_id=caller.snapshot.pool(pool).id if pool else None, limit=limit, offset=offset
    )
    items = [ScalingEventView(**asdict(it)) for it in found]
    return Page[ScalingEventView](items=items, total=total, limit=limit, offset=offset)
