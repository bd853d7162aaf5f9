"""Durations, CPUs and memory: how they are read, held and written.

A duration is held as seconds, CPU as whole hundredths of a core, and memory as MiB.
"""

import re

SECONDS = {"d": 86400.0, "h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
LONGEST = 3650 * SECONDS["d"]
_PART = re.compile(r"(\d{1,12}(?:\.\d{1,9})?) ?(ms|[dhms]) ?", re.ASCII)
_SPELLED_OUT = re.compile(
    r"(?<=[\d ])(mil|[dhms])(?:ays?|ours?|rs?|in(?:ute)?s?|(?:li)?s?ec(?:ond)?s?)"
)


def parse_duration(text: object) -> float:
    """Reads `90s`, `5m` or `1h30m`. Zero alone needs no unit."""
    spelled = str(text).strip().lower()
    if spelled in ("0", "0.0"):
        return 0.0
    if not spelled or _PART.sub("", spelled):
        raise ValueError(f"{text!r} is not a duration: write it like {_nearest(spelled)}")
    seconds = sum(float(count) * SECONDS[unit] for count, unit in _PART.findall(spelled))
    if seconds > LONGEST:
        raise ValueError(f"{text!r} is longer than ten years")
    return round(seconds, 3)


def _nearest(spelled: str) -> str:
    if re.fullmatch(r"\d{1,9}(\.\d{1,9})?", spelled):
        return f"'{spelled}s' or '{spelled}m'"
    short = _SPELLED_OUT.sub(lambda it: "ms" if it[1] == "mil" else it[1], spelled).replace(" ", "")
    return f"'{short}'" if short and not _PART.sub("", short) else "'90s', '5m' or '1h30m'"


def format_duration(seconds: float) -> str:
    """The shortest spelling that `parse_duration` reads back, to the millisecond."""
    left, text = round(seconds * 1000), ""
    for unit in ("h", "m", "s", "ms"):
        count, left = divmod(left, round(SECONDS[unit] * 1000))
        text += f"{count}{unit}" if count else ""
    return text or "0s"


def hundredths(cpus: float | None) -> int:
    return round((cpus or 0) * 100)


def format_cpus(amount: int) -> str:
    return f"{amount / 100:g} CPU"


def format_memory(mb: int) -> str:
    return f"{round(mb / 1024, 1):g} GB" if mb >= 1024 else f"{mb} MB"


def format_size(cpus: int | None, memory_mb: int | None) -> str:
    """Leaves out a figure that is zero or unknown."""
    figures = cpus and format_cpus(cpus), memory_mb and format_memory(memory_mb)
    return ", ".join(it for it in figures if it)
