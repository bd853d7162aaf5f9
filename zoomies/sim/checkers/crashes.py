"""No actor crashes unless a fault crashes it."""

import traceback
from pathlib import Path

from actors.runtime import first_cause
from zoomies.sim.checkers.checker import Checker
from zoomies.sim.faults import Injected


class Crashes(Checker):
    name = "crashes"

    def look(self) -> None:
        crashes = self.scene.bed.crashes
        for crash in crashes:
            error = first_cause(crash.error)
            if not isinstance(error, Injected):
                frames = traceback.extract_tb(error.__traceback__)[-3:]
                place = " > ".join(f"{Path(it.filename).name}:{it.lineno}" for it in frames)
                self.broken(f"{crash.actor} crashed with {error!r} at {place}")
        crashes.clear()
