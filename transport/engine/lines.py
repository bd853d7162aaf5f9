"""Cuts a runner's output into lines, of a length that a job cannot grow without bound."""

from collections.abc import Callable

LONGEST = 16 * 1024


class Lines:
    def __init__(self, on_line: Callable[[str], None]) -> None:
        self._on_line = on_line
        self._rest = ""

    def feed(self, text: str) -> None:
        *whole, rest = (self._rest + text).split("\n")
        self._rest = rest[:LONGEST]
        for line in whole:
            self._on_line(line[:LONGEST].removesuffix("\r"))

    def close(self) -> None:
        if self._rest:
            self.feed("\n")
