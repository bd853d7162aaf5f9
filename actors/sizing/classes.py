"""Size classes: which one a host is, and which one a job's memory needs."""

from actors.model.host import Host
from actors.model.settings import SIZE_CLASSES, Settings, SizeClass
from actors.model.units import hundredths
from actors.sizing.appetite import standard_size
from actors.sizing.shape import UNBOUNDED, allocatable_of

FAMILY = "zoomies"  # The label that every automatic pool carries.


def label_of(size_class: SizeClass) -> str:
    return f"{FAMILY}-{size_class}"


def labelled_class(host: Host) -> SizeClass | None:
    return next((it for it in SIZE_CLASSES if it == host.labels.get("size", "").lower()), None)


def measured_class(host: Host, settings: Settings) -> SizeClass | None:
    """The lower of its CPU's and its memory's class. None when it has reported neither."""
    cpus, memory_mb = allocatable_of(host)
    if cpus == memory_mb == UNBOUNDED:
        return None
    rules = settings.scheduler
    if cpus <= hundredths(rules.size_small_max_cpus) or memory_mb <= rules.size_small_max_memory_mb:
        return "small"
    if cpus <= hundredths(rules.size_medium_max_cpus):
        return "medium"
    return "medium" if memory_mb <= rules.size_medium_max_memory_mb else "large"


def class_holding(memory_mb: int, settings: Settings) -> SizeClass:
    """The smallest class whose runner has this much memory, or else the largest."""
    holding = (it for it in SIZE_CLASSES if standard_size(it, settings).memory_mb >= memory_mb)
    return next(holding, "large")


def fallbacks(size_class: SizeClass) -> tuple[SizeClass, ...]:
    """The class itself, then the larger ones, then the smaller, nearest first."""
    place = SIZE_CLASSES.index(size_class)
    return (*SIZE_CLASSES[place:], *reversed(SIZE_CLASSES[:place]))
