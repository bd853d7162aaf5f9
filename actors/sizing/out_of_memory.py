"""What to tell an operator of a runner that was killed for memory."""

from actors.model.runner import Allocation
from actors.model.units import format_memory


def out_of_memory(allocation: Allocation, sidecar: bool) -> str:
    """The way out depends on who chose the limit."""
    limit = (allocation.sidecar if sidecar else allocation.runner).memory_mb
    who = "its Docker sidecar" if sidecar else "it"
    if not limit:
        return f"{who} was killed when its host ran out of memory; set memory_mb on the pool"
    killed = f"{who} ran out of memory at {format_memory(limit)}"
    match allocation.source:
        case "pool":
            return f"{killed}, the pool's limit; raise the pool's memory_mb"
        case "profile":
            return (
                f"{killed}, from the host's standard size; raise that, or set memory_mb on the pool"
            )
        case "reduced":
            return f"{killed}, all that its host had left; raise the pool's min_memory_mb"
        case "history":
            return f"{killed}, which its earlier runs needed; the next run gets more"
        case "host":
            return (
                f"{killed}, the host's default share; set memory_mb on the pool, "
                "or lower the host's capacity so that each share is larger"
            )
