"""The stand-in's way of saying no."""

from collections.abc import Mapping


class Refusal(Exception):
    def __init__(
        self, status: int, message: str, headers: Mapping[str, str] | None = None, kind: str = ""
    ) -> None:
        """`kind` is the Actions service's name for it."""
        super().__init__(message)
        self.status = status
        self.headers = headers or {}
        self.kind = kind
