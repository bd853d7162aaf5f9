"""Why a host can never run a pool, however empty it is: a code with its evidence, worded here."""

from typing import Literal, NamedTuple

from actors.model.units import format_cpus, format_memory

Code = Literal[
    "backend", "selector", "platform", "size_class", "host_minimum", "standard", "thin", "too_small"
]
OUT_OF_REACH: tuple[Code, ...] = ("backend", "selector", "platform", "size_class")


class Exclusion(NamedTuple):
    code: Code
    figure: int = 0  # Which of `Size`'s two figures.
    has: int = 0
    needs: int = 0
    slots: int = 0
    fitting: int = 0  # The most slots at which a share would do; 0 for a size that is no share.
    word: str = ""

    def __str__(self) -> str:
        show = (format_cpus, format_memory)[self.figure]
        has, needs = show(self.has), show(self.needs)
        if has == needs and self.figure:
            has, needs = f"{self.has} MB", f"{self.needs} MB"
        match self.code:
            case "backend":
                return f"it does not offer the {self.word} backend"
            case "selector":
                return f"it does not match the pool's host selector ({self.word})"
            case "platform":
                return f"the pool's labels ask for {self.word}, which it is not"
            case "size_class":
                return f"it is not in the {self.word} size class"
            case "host_minimum":
                return (
                    f"its minimum of {has} is above the {needs} that this pool states; "
                    "lower the host's minimum or raise the pool's size"
                )
            case "standard":
                return (
                    f"its standard runner is {has}, below this pool's minimum of {needs}; "
                    "raise the host's standard or lower the minimum"
                )
            case "thin" if not self.fitting:
                return (
                    f"its standard runner is {has}, and {self.word} needs {needs}; "
                    "raise the host's standard, or give the pool a minimum"
                )
            case "thin":
                return (
                    f"each of its {self.slots} slots comes to {has}, and {self.word} needs "
                    f"{needs}; lower its capacity to {self.fitting}, or give the pool a minimum"
                )
            case "too_small" if self.word:
                return (
                    f"it can allocate {has}, too little for its own standard runner of {needs}; "
                    "lower the host's standard or its reserve"
                )
            case "too_small":
                return (
                    f"it can allocate {has}, {show(self.needs - self.has)} short of the {needs} "
                    "that one runner is charged; lower the pool's size or the host's reserve"
                )
