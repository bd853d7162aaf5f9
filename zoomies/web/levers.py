"""What would put a pool's folders in memory on a host where they stay on disk, and at what cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from actors.model.host import Host
from actors.model.pool import Pool
from actors.model.settings import Settings
from actors.sizing.folders import folders_for, wanted
from actors.sizing.shape import shape_of
from actors.sizing.survey import Survey

STEP_MB = 1024
LARGEST_MB = 64 * 1024  # Past this a runner's memory is not what keeps a folder on disk.


@dataclass(frozen=True, slots=True)
class Lever:
    kind: Literal["standard", "capacity", "share"]
    value: int
    room: int  # The runners that the host then holds.


def levers(pool: Pool, host: Host, room: int, settings: Settings) -> list[Lever]:
    """The gentlest change to the host, and to the sidecar's share, that works."""
    if pool.resources.memory_mb or _room_in_memory(pool, host, settings):
        return []
    found = (
        next(_of_host(pool, host, settings), None),
        next(_of_share(pool, host, room, settings), None),
    )
    return [it for it in found if it]


def _of_host(pool: Pool, host: Host, settings: Settings) -> Iterator[Lever]:
    shape, profile = shape_of(host), host.runner_profile
    for mb in range(STEP_MB, min(shape.allocatable.memory_mb, LARGEST_MB) + 1, STEP_MB):
        standard = profile.standard.model_copy(update={"memory_mb": mb})
        sized = {"runner_profile": profile.model_copy(update={"standard": standard})}
        capacity = min(shape.allocatable.memory_mb // mb, shape.slots)
        change = sized if pool.size_from_profile else {"capacity": capacity}
        if room := _room_in_memory(pool, host.model_copy(update=change), settings):
            yield (
                Lever("standard", mb, room)
                if change is sized
                else Lever("capacity", capacity, room)
            )


def _of_share(pool: Pool, host: Host, room: int, settings: Settings) -> Iterator[Lever]:
    shares = range(10, 91, 5) if pool.docker_mode == "dind" else ()
    for share in sorted(shares, key=lambda it: abs(it - 50)):
        resources = pool.resources.model_copy(update={"daemon_memory_share_percent": share})
        if (
            _room_in_memory(pool.model_copy(update={"resources": resources}), host, settings)
            >= room
        ):
            yield Lever("share", share, room)


def _room_in_memory(pool: Pool, host: Host, settings: Settings) -> int:
    """0 unless every folder that the pool wants in memory would be."""
    fit = Survey([host], [pool], settings).fits(pool)[0]
    folders = fit.allocation and folders_for(pool, host, fit.allocation)
    return fit.room if folders and all(getattr(folders, it) for it in wanted(pool.tmpfs)) else 0
