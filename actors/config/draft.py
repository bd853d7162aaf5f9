"""A draft: a change in the making. Nothing of it takes effect unless all of it does."""

from collections.abc import Sequence
from random import Random
from typing import Any

from actors.model.event import Event
from actors.model.ids import Prefix, new_id
from actors.model.schema import Spec, leaves
from actors.model.snapshot import Change, Snapshot
from actors.model.views import Board

SECRET_KEYS = ("env", "runners.env", "token", "private_key", "webhook_secret")


class Draft:
    def __init__(
        self, snapshot: Snapshot, board: Board, now: float, random: Random, by: str = "controller"
    ) -> None:
        self.snapshot = snapshot
        self.board = board
        self.now = now
        self.random = random
        self.by = by
        self.change = Change()

    def new_id(self, prefix: Prefix) -> str:
        return new_id(prefix, self.random)

    def put(self, *documents: Spec) -> None:
        self.replace(documents, ())

    def delete(self, *documents: Spec) -> None:
        self.replace((), documents)

    def audit(self, kind: str, subject: str, /, **details: object) -> None:
        self.change += Change(events=(Event(self.now, kind, subject, details, self.by),))

    def replace(self, put: Sequence[Spec], delete: Sequence[Spec]) -> None:
        change = Change(tuple(put), tuple(delete))
        self.snapshot = self.snapshot.after(change)
        self.change += change


def differences(model: type[Spec], old: Spec, new: Spec) -> dict[str, list[object]]:
    """The old and new value of each of `model`'s keys that changed, with secrets left out."""
    before, after = old.model_dump(mode="json"), new.model_dump(mode="json")
    changed: dict[str, list[object]] = {}
    for key, _ in leaves(model):
        was, now = value_at(before, key), value_at(after, key)
        if was != now:
            changed[key] = [redacted(key, was), redacted(key, now)]
    return changed


def value_at(tree: Any, key: str) -> Any:
    for step in key.split("."):
        tree = tree[step]
    return tree


def redacted(key: str, value: object) -> object:
    if key not in SECRET_KEYS or value is None:
        return value
    return dict.fromkeys(value, "") if isinstance(value, dict) else ""
