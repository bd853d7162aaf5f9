"""What a variable should hold, given what it holds now. Whatever no route owns is kept."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from actors.model.route import Route, RouteState

SPILLS, DEAD = "_spill", "_dead"


class Position(NamedTuple):
    """The part of a route's state that its variables show."""

    name: str
    members: tuple[str, ...]
    current: str
    spill: Mapping[str, object] | None
    dead: Mapping[str, str]
    dropped: str


def position(route: Route, state: RouteState) -> Position:
    record = None
    if it := state.spill:
        record = {
            "from": it.origin,
            "to": it.target,
            "since": _iso(it.since),
            "running": it.running,
        }
    dead = {label: _iso(at) for label, at in state.dead.items()}
    return Position(route.name, route.members, state.current, record, dead, state.dropped)


def merged(text: str | None, positions: Sequence[Position]) -> str:
    """The shared variable. It is `text` itself where that already says the same in other words."""
    found = _object_in(text) or {}
    names = [it.name for it in positions]
    dead: dict[str, str] = {}
    for it in positions:
        dead |= {label: min(at, dead.get(label, at)) for label, at in it.dead.items()}
    records = {
        SPILLS: _others(found.get(SPILLS), names)
        | {it.name: it.spill for it in positions if it.spill},
        DEAD: _others(found.get(DEAD), [label for it in positions for label in it.members]) | dead,
    }
    wanted = _others(found, [*names, *records]) | {it.name: it.current for it in positions}
    wanted |= {key: it for key, it in records.items() if it or found.get(key) == {}}
    return text if text and _written(wanted) == _written(found) else _written(wanted)


def is_overridden(text: str | None, it: Position) -> bool:
    """Whether someone has taken the mirror over."""
    label = (text or "").strip().lower()
    return bool(label) and label not in map(str.lower, (*it.members, it.dropped))


def is_readable(text: str) -> bool:
    return _object_in(text) is not None


def _object_in(text: str | None) -> dict[str, Any] | None:
    try:
        found = json.loads(text or "")
        _written(found)  # Python reads NaN and 1e999, which are no JSON to write back.
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _others(table: object, owned: Sequence[str]) -> dict[str, Any]:
    """Labels, and the keys that a workflow's expression reads, are the same in any case."""
    ours = {it.lower() for it in owned}
    return (
        {k: v for k, v in table.items() if k.lower() not in ours} if isinstance(table, dict) else {}
    )


def _written(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
