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
    rules = host.runner_profile.tmpfs
    if not wanted(pool.tmpfs) or rules.disabled or "tmpfs" not in host.machine.features:
        return ON_DISK
    return Folders(**fitted(pool.tmpfs, limits_of(pool, allocation), rules))


def limits_of(pool: Pool, allocation: Allocation) -> tuple[int, int]:
    """The runner's and the sidecar's memory. One with no limit goes by what it is charged."""
    unlimited = allocation.memory_mb // (2 if pool.docker_mode == "dind" else 1)
    return allocation.runner.memory_mb or unlimited, allocation.sidecar.memory_mb or unlimited


def fitted(tmpfs: Tmpfs, limits: tuple[int, int], rules: HostTmpfs) -> dict[str, int]:
    """The size of each folder that is in memory."""
    folders, sizes = wanted(tmpfs), dict[str, int]()
    for names, limit in zip(CONTAINERS, limits, strict=True):
        sizes |= _place({name: folders[name] for name in names if name in folders}, limit, rules)
    return sizes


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


def proposed_limit(tmpfs: Tmpfs, limit: int, rules: HostTmpfs | None = None) -> int | None:
    """The memory that leaves a job the room it has now, if its folders ask for over half of it."""
    return max(proposals(wanted(tmpfs), (limit, limit), rules or HostTmpfs())) or None


def proposals(folders: dict[str, Folder], limits: tuple[int, int], rules: HostTmpfs) -> list[int]:
    """That memory for the runner and for the sidecar, or 0 for one that has enough."""
    found = []
    for names, limit in zip(CONTAINERS, limits, strict=True):
        sizes = (asked_size(name, folders[name], rules) for name in names if name in folders)
        asked = sum(min(size, rules.max_mb or size) for size in sizes)
        found.append(max(limit + asked, 2 * asked) if 0 < limit < 2 * asked else 0)
    return found
