"""A request and its response as plain values, so that one client runs over HTTP or in-process."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str] = field(repr=False)  # Names are in lower case.
    body: Any = None  # What JSON would decode to. None: there is no body.
    held: float = 0.0  # For how long the server may hold it before it answers.


@dataclass(slots=True)
class Response:
    status: int
    headers: Mapping[str, str]  # Names are in lower case.
    body: Any = field(default=None, repr=False)  # None: there is no body, or it is not JSON.


# Raises `Unavailable` when no answer comes. Neither side changes a value that it was handed.
Send = Callable[[Request], Awaitable[Response]]
