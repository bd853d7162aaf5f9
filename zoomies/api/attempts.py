"""The limit on guesses at passwords.

The tightest count is of one name from one address, so that a stranger cannot cheaply lock the
account's owner out.
"""

from collections import Counter, deque

from actors.problems.problem import span
from zoomies.api.errors import Turned

WINDOW = 900.0
MOST_FOR_PAIR, MOST_FOR_ADDRESS, MOST_FOR_NAME = 5, 30, 100
Key = tuple[str | None, str | None]  # A name and an address. None is any.


class Attempts:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, str, str]] = deque()
        self._counts: Counter[Key] = Counter()

    def begin(self, name: str, address: str, now: float) -> None:
        """An attempt counts before its password is checked, so that many at once count too."""
        while self._recent and self._recent[0][0] <= now - WINDOW:
            self._count(*self._recent.popleft()[1:], -1)
        for key, most in _limits(name, address).items():
            if self._counts[key] >= most:
                first = next(at for at, *it in self._recent if key in _limits(*it))
                wait = span(first + WINDOW - now + 1)
                raise Turned(429, "too_many_attempts", f"too many attempts; try again in {wait}")
        self._recent.append((now, name, address))
        self._count(name, address, 1)

    def succeeded(self, name: str, address: str) -> None:
        for attempt in [it for it in self._recent if it[1:] == (name, address)]:
            self._recent.remove(attempt)
            self._count(name, address, -1)

    def _count(self, name: str, address: str, step: int) -> None:
        for key in _limits(name, address):
            self._counts[key] += step
            if not self._counts[key]:
                del self._counts[key]


def _limits(name: str, address: str) -> dict[Key, int]:
    return {
        (name, address): MOST_FOR_PAIR,
        (None, address): MOST_FOR_ADDRESS,
        (name, None): MOST_FOR_NAME,
    }
