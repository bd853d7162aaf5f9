"""Queued jobs or idle runners, lined up by scope and label set.

Finding a match looks at the head of each line, however long the lines are.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import Generic, TypeVar

from zoomies.sim.github.records import Scope

T = TypeVar("T")
Labels = frozenset[str]


def folded(labels: Iterable[str]) -> Labels:
    return frozenset(map(str.lower, labels))


class Lines(Generic[T]):
    def __init__(self) -> None:
        self._lines: defaultdict[Scope, dict[Labels, OrderedDict[T, int]]] = defaultdict(dict)
        self._places: dict[T, tuple[tuple[Scope, ...], Labels]] = {}
        self._tickets = count()

    @property
    def members(self) -> list[T]:
        return list(self._places)

    def join(self, member: T, scopes: tuple[Scope, ...], labels: Labels) -> None:
        self._places[member] = scopes, labels
        ticket = next(self._tickets)
        for scope in scopes:
            self._lines[scope].setdefault(labels, OrderedDict())[member] = ticket

    def leave(self, member: T) -> None:
        scopes, labels = self._places.pop(member, ((), frozenset()))
        for scope in scopes:
            line = self._lines[scope][labels]
            del line[member]
            if not line:
                del self._lines[scope][labels]

    def oldest(self, scopes: tuple[Scope, ...], fits: Callable[[Labels], bool]) -> T | None:
        heads = [
            next(iter(line.items()))
            for scope in scopes
            for labels, line in self._lines[scope].items()
            if fits(labels)
        ]
        return min(heads, key=lambda head: head[1])[0] if heads else None
