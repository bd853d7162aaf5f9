"""Someone else's runners: so many slots behind a label, of which the controller sees only jobs."""

from collections.abc import Callable
from itertools import count

from actors.model.fleet_file import Vendor
from actors.runtime import now, reached
from zoomies.sim import github
from zoomies.sim.testbed import Testbed


class SimVendor:
    def __init__(self, bed: Testbed, spec: Vendor, on_job: Callable[[github.Job], object]) -> None:
        self._bed, self._spec, self._on_job = bed, spec, on_job
        self._label = spec.label.lower()
        self._queued: dict[int, github.Job] = {}
        self._starting = self._busy = 0
        self._numbers = count(1)
        self._down_from = self._down_until = now()
        if spec.down_for:
            self._down_from += spec.down_at
            self._down_until = self._down_from + spec.down_for
            bed.agenda.after(spec.down_at + spec.down_for, self._scale)
        bed.github.watchers.append(self._changed)

    @property
    def has_work(self) -> bool:
        """Whether it will take a job that is queued now."""
        return bool(self._queued and self._spec.slots)

    @property
    def _is_down(self) -> bool:
        return reached(self._down_from) and not reached(self._down_until)

    def _changed(self, job: github.Job) -> None:
        if job.status != "queued":
            self._queued.pop(job.id, None)
        elif self._label in map(str.lower, job.labels):
            self._queued[job.id] = job
            self._scale()

    def _scale(self) -> None:
        most = 0 if self._is_down else min(len(self._queued), self._spec.slots - self._busy)
        while self._starting < most:
            self._starting += 1
            self._bed.agenda.after(self._spec.runner_start, self._come_online)

    def _come_online(self) -> None:
        hub = self._bed.github
        self._starting -= 1
        if self._queued and not self._is_down:
            self._busy += 1
            oldest = next(iter(self._queued.values()))
            runner = hub.register(f"{self._label}-{next(self._numbers)}", oldest.labels)
            hub.connect(runner.jit_config, self._on_job, self._gone)
            self._scale()

    def _gone(self, how: str) -> None:
        self._busy -= 1
        self._scale()
