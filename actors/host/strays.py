"""Runners that the agent has and no pool does: given up for lost, or forgotten.

A stray holds its room. One with a job finishes it. Any other is deregistered, then stopped.
"""

from collections.abc import Callable, Mapping
from typing import Literal

from actors.installation.messages import Deregister, Deregistered
from actors.model.frames import Observed, Workload
from actors.runtime import message, now
from actors.world import Member

RETRY = 60.0


@message
class StrayDue:
    runner_id: str


class Strays:
    def __init__(self, actor: Member, host_id: str, on_disowned: Callable[[], None]) -> None:
        self._actor, self._host_id, self._on_disowned = actor, host_id, on_disowned
        self._steps: dict[str, Literal["asked", "disowned"]] = {}

    @property
    def disowned(self) -> tuple[str, ...]:
        return tuple(id for id, step in self._steps.items() if step == "disowned")

    def review(self, strays: Mapping[str, Observed]) -> None:
        if not (strays or self._steps):
            return
        self._steps = {id: step for id, step in self._steps.items() if id in strays}
        world = self._actor.world
        for id, observed in strays.items():
            workload = observed.workload
            if id in self._steps or observed.took_job:
                continue
            self._steps[id] = "asked"
            if workload.installation_id in world.snapshot.installations and _is_ours(workload):
                world.tell(
                    workload.installation_id, Deregister(id, workload.name, None, self._host_id)
                )
                self._actor.at(now() + RETRY, StrayDue(id))
            else:  # Nobody can ask GitHub, so the agent's own look for a job is the only guard.
                self.receive(Deregistered(id, "absent"))

    def receive(self, message: Deregistered | StrayDue) -> None:
        if self._steps.get(message.runner_id) != "asked":
            return
        if isinstance(message, StrayDue):
            del self._steps[message.runner_id]  # The next report asks again.
        elif message.removal != "busy":
            self._steps[message.runner_id] = "disowned"
            self._on_disowned()


def _is_ours(workload: Workload) -> bool:
    """An agent's word must not be enough to delete someone else's registration."""
    name, suffix = workload.name, workload.id.removeprefix("run_")
    return name.lower().startswith("zoomies") and name.endswith(f"-{suffix}") and bool(suffix)
