"""A route never leaves a member that is not backed up, nor comes back early without cause.

It counts the stored jobs afresh, and judges only while no fault keeps those behind the ledger.
"""

from actors.model.event import Event
from actors.model.route import Route
from actors.model.units import format_duration
from zoomies.sim.checkers.checker import Checker, Scene

SETTLED_AFTER = 30.0
SET_LAG = 5.0  # A scale set's load comes by its messages, whose times differ from webhooks'.
SLACK = 0.001


class Flapping(Checker):
    name = "flapping"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._spilled_at: dict[str, float] = {}
        self._dead: set[tuple[str, object]] = set()

    def audited(self, event: Event) -> None:
        name, details = event.subject, event.details
        match event.kind:
            case "route.dead":
                self._dead.add((name, details["member"]))
            case "route.live":
                self._dead.discard((name, details["member"]))
            case "route.spill":
                self._spilled_at[name] = event.at
                if self._is_unhurried(self.scene.config.route(name), event):
                    self.broken(f"route {name} spilled from {details['from']}, which kept up")
            case "route.return" if (name, details["from"]) not in self._dead:
                route, lasted = self.scene.config.route(name), event.at - self._spilled_at[name]
                if lasted + SLACK < route.return_after and self._is_unhurried(route, event):
                    self.broken(
                        f"route {name} came back from {details['from']}, which kept up, "
                        f"after only {format_duration(lasted)}"
                    )

    def _is_unhurried(self, route: Route, event: Event) -> bool:
        """Whether the member that the route left had too few waited jobs to be a reason."""
        label, by = str(event.details["from"]).lower(), event.at - route.waited_after + SLACK
        pools = self.scene.config.pools_for(route, label)
        lag = SET_LAG * any(it.scale_set for it in pools)
        waited = sum(
            (it.status == "queued" or bool(lag and (it.started_at or 0) > event.at - lag))
            and it.queued_at <= by + lag
            and label in map(str.lower, it.labels)
            for it in self.scene.bed.store.job_rows.values()
        )
        return waited < route.spill_waited and self.scene.faults.calm_for >= SETTLED_AFTER
