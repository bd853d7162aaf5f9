"""Which of a runner's folders are in memory, and how large.

A tmpfs is charged to the container that it is in, so folders are fitted into half of its limit:
the work folder and /tmp into the runner's, the image store into the sidecar's.
"""

from actors.model.host import Host, HostTmpfs
from actors.model.pool import Folder, Pool, Tmpfs
from actors.model.runner import Allocation, Folders

ASKED = {"work": 4096, "tmp": 4096, "daemon": 8192}
WORTH_HAVING = {"work": 2048, "tmp": 2048, "daemon": 4096}
SMALLEST = 64
CONTAINERS = (("tmp", "work"), ("daemon",))  # Of two equally short, the first goes to disk.
ON_DISK = Folders()


def wanted(tmpfs: Tmpfs) -> dict[str, Folder]:
    return {name: folder for name in ASKED if (folder := getattr(tmpfs, name)).enabled}


def folders_for(pool: Pool, host: Host, allocation: Allocation) -> Folders:
    folders, rules = wanted(pool.tmpfs), host.runner_profile.tmpfs
    if not folders or rules.disabled or "tmpfs" not in host.machine.features:
        return ON_DISK
    # A container with no limit is fitted to what it is charged instead.
    unlimited = allocation.memory_mb // (2 if pool.docker_mode == "dind" else 1)
    sizes: dict[str, int] = {}
    for names, limits in zip(CONTAINERS, (allocation.runner, allocation.sidecar), strict=True):
        group = {name: folders[name] for name in names if name in folders}
        sizes |= _place(group, limits.memory_mb or unlimited, rules)
    return Folders(**sizes)


def asked_size(name: str, folder: Folder, rules: HostTmpfs) -> int:
    size: int = folder.size_mb or getattr(rules, f"{name}_mb") or ASKED[name]
    return size


def floor_of(name: str, folder: Folder) -> int:
    return min(WORTH_HAVING[name], folder.size_mb or WORTH_HAVING[name])


def _place(folders: dict[str, Folder], limit: int, rules: HostTmpfs) -> dict[str, int]:
    sizes = {
        name: min(size, rules.max_mb or size) for name, size in _fit(folders, limit, rules).items()
    }
    short = {
        name: floor_of(name, folder) - sizes[name]
        for name, folder in folders.items()
        if folder.auto and sizes[name] < floor_of(name, folder)
    }
    if not short:
        return sizes
    worst = max(short, key=short.__getitem__)
    return _place({name: it for name, it in folders.items() if name != worst}, limit, rules)


def _fit(folders: dict[str, Folder], limit: int, rules: HostTmpfs) -> dict[str, int]:
    typed = {name: it.size_mb for name, it in folders.items() if it.size_mb}
    untyped = {name: asked_size(name, it, rules) for name, it in folders.items() if not it.size_mb}
    if not limit:
        return typed | untyped
    if sum(typed.values()) >= limit:
        typed = _shrunk(typed, limit // 2)
    return typed | _shrunk(untyped, limit // 2 - sum(typed.values()))


def _shrunk(sizes: dict[str, int], room: int) -> dict[str, int]:
    total = sum(sizes.values())
    return {name: max(SMALLEST, min(size, size * room // total)) for name, size in sizes.items()}


def proposed_limit(tmpfs: Tmpfs, limit: int) -> int | None:
    """The memory that leaves a job the room it has now, if its folders ask for over half of it."""
    folders = wanted(tmpfs)
    most = max(
        sum(asked_size(name, folders[name], HostTmpfs()) for name in names if name in folders)
        for names in CONTAINERS
    )
    return max(limit + most, 2 * most) if most > limit / 2 else None
