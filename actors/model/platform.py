"""Operating systems and architectures, as agents report them and as GitHub labels them."""

from collections.abc import Iterable
from typing import NamedTuple

SYSTEMS = ("linux", "windows", "macos")
ARCHITECTURES = ("x64", "arm", "arm64")
DEFAULT_LABELS = frozenset(("self-hosted", *SYSTEMS, *ARCHITECTURES))
_LABELS = {"darwin": "macos", "osx": "macos", "win": "windows"} | {
    "amd64": "x64",
    "x86_64": "x64",
    "aarch64": "arm64",
}


def as_label(reported: str) -> str:
    return _LABELS.get(reported.lower(), reported.lower())


class Platform(NamedTuple):
    """In GitHub's words. An empty part stands for any."""

    os: str = ""
    arch: str = ""

    def admits(self, other: "Platform") -> bool:
        return self.os in ("", other.os) and self.arch in ("", other.arch)

    def agrees(self, other: "Platform") -> bool:
        """Whether one machine could be both."""
        return all(not a or not b or a == b for a, b in zip(self, other, strict=True))

    def __str__(self) -> str:
        return " ".join(filter(None, self)) or "any platform"


ANY_PLATFORM = Platform()


def named_by(labels: Iterable[str]) -> Platform:
    """The platform that lower-case labels ask for. Two systems at once name none."""
    asked = set(labels)
    parts = (asked.intersection(SYSTEMS), asked.intersection(ARCHITECTURES))
    return Platform(*(part.pop() if len(part) == 1 else "" for part in parts))
