"""Ids: a kind, and ten characters that are safe in any name."""

from random import Random
from typing import Literal

ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
PAIRS = [a + b for a in ALPHABET for b in ALPHABET]

Prefix = Literal["host", "pool", "run", "ins", "join", "tok", "pin", "route", "user"]


def new_id(prefix: Prefix, random: Random) -> str:
    """`random` is seeded in the simulator. An id is no secret."""
    bits = random.getrandbits(50)
    return f"{prefix}_{''.join([PAIRS[bits >> shift & 1023] for shift in range(0, 50, 10)])}"
