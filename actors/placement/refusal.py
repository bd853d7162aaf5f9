"""A refusal in words, and whether it clears by itself."""

from collections import Counter

from actors.model.views import Cause, Refusal

WORDS: dict[Cause, str] = {
    "cordoned": "cordoned",
    "unhealthy": "unhealthy",
    "incompatible": "incompatible",
    "paused": "paused",
    "at_capacity": "at capacity",
    "throttled": "throttled after sustained pressure",
    "held_cpu": "held while its CPU is saturated",
    "held_memory": "held at its memory reserve",
    "starting": "busy and already starting a runner",
    "short_cpu": "short of CPU",
    "short_memory": "short of memory",
    "memory_taken": "short of memory that work outside the fleet has taken",
    "history": "short of what the waiting jobs needed before",
    "kept": "keeping its room for a larger runner",
    "warm": "filled by runners that other pools keep warm",
    "low_disk": "low on disk",
    "backend": "without the {backend} backend",
    "selector": "not matching the pool's host selector",
    "platform": "of another system or architecture",
    "profile": "kept off by its runner profile",
    "too_small": "too small for this pool's limits",
}
CLEARS_ITSELF: tuple[Cause, ...] = (
    "at_capacity", "throttled", "short_cpu", "short_memory", "starting", "held_cpu", "kept",
    "history",
)  # fmt: skip


def refusal_of(backend: str, counts: Counter[Cause], detail: str = "") -> Refusal:
    return Refusal(
        backend, tuple((cause, counts[cause]) for cause in WORDS if counts[cause]), detail
    )


def sentence(refusal: Refusal) -> str:
    causes = (f"{n} {WORDS[cause].format(backend=refusal.backend)}" for cause, n in refusal.counts)
    counts = ", ".join(causes) or "no host has joined"
    text = f"no host can take a new {refusal.backend} runner ({counts})"
    return f"{text}: {refusal.detail}" if refusal.detail else text


def is_full(refusal: Refusal) -> bool:
    """A full fleet has a host that a finishing job will free. A misconfigured one has none."""
    return any(cause in CLEARS_ITSELF for cause, _ in refusal.counts)
