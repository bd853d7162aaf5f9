"""No actor crashes unless a fault crashes it."""

import traceback
from pathlib import Path

from zoomies.sim.checkers.checker import Checker
from zoomies.sim.faults import Injected


class Crashes(Checker):
    name = "crashes"

    def look(self) -> None:
        crashes = self.scene.bed.crashes
        for crash in crashes:
            error = crash.error
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            if not isinstance(error, Injected):
                frames = traceback.extract_tb(error.__traceback__)[-3:]
                place = " > ".join(f"{Path(it.filename).name}:{it.lineno}" for it in frames)
                self.broken(f"{crash.actor} crashed with {error!r} at {place}")
        crashes.clear()
