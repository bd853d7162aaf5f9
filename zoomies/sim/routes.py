"""Routes as a replay sees them: what a workflow reads from GitHub, and what the spills came to."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from actors.model.ports.store import Record
from actors.model.route import Route, RouteState, RouteStatus, Spill
from actors.model.snapshot import Snapshot, named
from actors.route.account import accounts, spills_of
from actors.runtime import now
from zoomies.sim.testbed import BEGINNING, Testbed

PREFIX = "route:"
NOTICE = 60.0  # For a move to reach its variable, or a rescue its runner.


class Routes:
    def __init__(self, bed: Testbed) -> None:
        self.config = Snapshot()
        self.states: dict[str, RouteState] = {}  # As the store has them.
        self._bed = bed
        self._spills: dict[str, dict[float, Spill]] = {}  # A route's own state keeps only a few.

    def stored(self, records: Sequence[Record], config: Snapshot) -> None:
        self.config = config
        for state in records:
            if isinstance(state, RouteState):
                self.states[state.id] = state
                known = self._spills.setdefault(state.id, {})
                known |= {it.since: it for it in reversed(spills_of(state))}

    def shown(self, route: Route) -> str | None:
        """The member that the route's variable names."""
        text = self._bed.github.variable(route.variable, route.repository or None)
        label: str | None = json.loads(text or "{}").get(route.name)
        return label

    def resolve(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        """A job that comes before the variable's first write asks for the first member."""
        return tuple(map(self._member, labels)) if self.config.routes else labels

    def may_rescue(self, labels: tuple[str, ...], still_for: float) -> bool:
        """Whether a job that nothing has served for so long may yet be rescued."""
        asked = set(map(str.lower, labels))
        return any(
            it.rescue and still_for < it.waited_after + NOTICE
            for it in self.config.routes.values()
            if not asked.isdisjoint(map(str.lower, it.members))
        )

    def summary(self) -> list[dict[str, Any]]:
        return [
            {"name": it.name, "current": self.shown(it), "spills": self._bills(it)}
            for it in self.config.routes.values()
        ]

    def _member(self, label: str) -> str:
        route = named(self.config.routes.values(), label[len(PREFIX) :])
        if route and label.lower().startswith(PREFIX):
            return self.shown(route) or route.members[0]
        return label

    def _bills(self, route: Route) -> list[dict[str, Any]]:
        whole = RouteState(id=route.id, past=tuple(self._spills.get(route.id, {}).values()))
        live = self._bed.fleet and self._bed.fleet.board.routes.get(route.id)
        status = RouteStatus(whole, live.loads, runs=live.runs) if live else RouteStatus(whole)
        return [
            {
                "from": it.origin,
                "to": it.target,
                "t": round(it.since - BEGINNING, 3),
                "lasted_s": round((it.ended_at or now()) - it.since, 3),
                "ending": it.ending,
                **asdict(account),
            }
            for it, account in reversed(accounts(status, now()))
        ]
