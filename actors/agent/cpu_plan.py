"""Who wants more CPU, and how the CPU that nobody is guaranteed is shared among them."""

from collections.abc import Mapping

from actors.agent.meter import Use

WANTS_AT = 0.8
KEEPS_ABOVE = 0.6


def is_hungry(use: Use, guarantee: int, was_hungry: bool) -> bool:
    if not guarantee or use.cpus is None:
        return False
    if use.starved or use.cpus >= WANTS_AT * guarantee:
        return True
    return was_hungry and use.cpus > KEEPS_ABOVE * guarantee


def share_out(spare: int, room: Mapping[str, int]) -> dict[str, int]:
    """Max-min fair: equal parts, and what one has no room for goes to the others."""
    loans: dict[str, int] = {}
    waiting = sorted(room, key=room.__getitem__)
    for place, id in enumerate(waiting):
        part = max(spare, 0) // (len(waiting) - place)
        if room[id] >= part:
            return loans | dict.fromkeys(waiting[place:], part)
        loans[id] = max(room[id], 0)
        spare -= loans[id]
    return loans


def divide(loan: int, weights: tuple[int, int]) -> tuple[int, int]:
    """A pair's loan goes to its hungry containers, in proportion to their guarantees."""
    sidecar = loan * weights[1] // (sum(weights) or 1)
    return loan - sidecar, sidecar
