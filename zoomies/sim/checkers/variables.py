"""A variable is written only to change it, and in the end it says where its routes stand."""

from collections.abc import Awaitable

from transport.github.messages import Request, Response
from zoomies.sim.checkers.checker import Checker, Scene

SETTLED_AFTER = 30.0  # A write whose answer a fault lost may rightly be made again.


class Variables(Checker):
    name = "variables"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._send, scene.bed.call_github = scene.bed.call_github, self._watch

    def unsettled(self) -> str | None:
        routes, hub = self.scene.arrivals.routes, self.scene.bed.github
        for route in routes.config.routes.values():
            state, shown = routes.states.get(route.id), routes.shown(route)
            mirror = hub.variable(route.mirror, route.repository or None) if route.mirror else shown
            if not state or not shown == mirror == state.current:
                current = state and state.current
                return f"route {route.name} is on {current}, and GitHub has {shown} and {mirror}"
        return None

    def _watch(self, request: Request) -> Awaitable[Response]:
        if request.method == "PATCH" and "/actions/variables/" in request.url:
            scope, _, name = request.url.partition("/actions/variables/")
            held = self.scene.bed.github.variable(name, scope.partition("/repos/")[2] or None)
            if held == request.body["value"] and self.scene.faults.calm_for >= SETTLED_AFTER:
                self.broken(f"{name} was written with what it held already")
        return self._send(request)
