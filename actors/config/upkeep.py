"""The changes that the controller makes by itself, after every edit and when their time comes."""

from collections.abc import Iterator

from actors.config import auto_adjust, auto_pools, updates
from actors.config.draft import Draft
from actors.model.settings import SizeClass

SPENT_TOKENS_KEPT = 86400.0  # So that a late join is told that its token expired.


class Upkeep:
    def __init__(self) -> None:
        self._drifting: dict[str, tuple[SizeClass, float]] = {}

    def run(self, draft: Draft) -> float | None:
        """Returns when it should run again though nothing else has changed."""
        times = [
            *auto_adjust.adjust(draft),
            *auto_pools.classify(draft, self._drifting),
            *auto_pools.keep(draft),
            *updates.keep(draft),
            *_drop_old_tokens(draft),
        ]
        return min(times, default=None)


def _drop_old_tokens(draft: Draft) -> Iterator[float]:
    cutoff, tokens = draft.now - SPENT_TOKENS_KEPT, draft.snapshot.join_tokens.values()
    if old := [it for it in tokens if it.expires_at <= cutoff]:
        draft.delete(*old)
    yield from (it.expires_at + SPENT_TOKENS_KEPT + 1 for it in tokens if it.expires_at > cutoff)
