"""Argon2id hashes, made off the event loop and one at a time, which bounds their memory."""

from functools import cache
from typing import TYPE_CHECKING

import trio

from zoomies.api.errors import Turned

if TYPE_CHECKING:
    from argon2 import PasswordHasher

MOST_WAITING = 32
_turn = trio.CapacityLimiter(1)


@cache
def _hasher() -> "PasswordHasher":
    from argon2 import PasswordHasher

    return PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)  # OWASP's figures.


async def hashed(password: str) -> str:
    _join_queue()
    return await trio.to_thread.run_sync(lambda: _hasher().hash(_raw(password)), limiter=_turn)


async def matches(password_hash: str | None, password: str) -> bool:
    """With no hash it takes as long, so that the time does not tell which accounts exist."""

    def verify() -> bool:
        from argon2.exceptions import VerificationError

        if password_hash is None:
            _hasher().hash(_raw(password))
            return False
        try:
            return _hasher().verify(password_hash, _raw(password))
        except VerificationError:
            return False

    _join_queue()
    return await trio.to_thread.run_sync(verify, limiter=_turn)


def _raw(password: str) -> bytes:
    return password.encode(errors="surrogatepass")


def _join_queue() -> None:
    if _turn.statistics().tasks_waiting >= MOST_WAITING:
        raise Turned(429, "busy", "too many people are signing in; try again in a moment")
