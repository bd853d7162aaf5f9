"""The organisation behind GitHub's front door: credentials, limits, faults and counts."""

import json
import random
import uuid
from collections import Counter
from functools import lru_cache

import trio
from pydantic import SecretStr

from actors.model.installation import Installation
from transport.github.messages import Request, Response
from transport.github.webhooks import signature
from zoomies.sim.github import bodies
from zoomies.sim.github.endpoints import ROUTES
from zoomies.sim.github.keys import Keys
from zoomies.sim.github.limits import Limits, Meter
from zoomies.sim.github.organisation import Organisation
from zoomies.sim.github.records import Job, Json
from zoomies.sim.github.refusal import Refusal
from zoomies.sim.github.routing import Asked, Target

_target = lru_cache(maxsize=8192)(ROUTES.find)


class StandInGitHub(Organisation):
    """It answers under any host name. Its switches may be changed at any time."""

    def __init__(self, name: str = "acme", *, seed: int = 0, limits: Limits | None = None) -> None:
        super().__init__(name)
        self.url = bodies.API  # `open_server` puts its own here.
        self.keys = Keys()
        self.limits = limits
        self.down = False
        self.failure_rate = 0.0  # Half of the writes that fail take effect all the same.
        self.latency = 0.0  # Of a call through `send`.
        self.calls: Counter[str] = Counter()  # By method and path template.
        self.refusals: Counter[str] = Counter()  # Likewise, those refused for a rate limit.
        self._meter = Meter()
        self._random = random.Random(seed)

    def installation(
        self, id: str = "installation", *, target: str | None = None, app: bool = False
    ) -> Installation:
        """One whose credentials this GitHub accepts."""
        return Installation(
            id=id,
            target=target or self.name,
            api_url=self.url,
            webhook_secret=SecretStr(self.keys.webhook_secret),
            token=None if app else SecretStr(self.keys.token),
            app_id=self.keys.app_id if app else None,
            private_key=SecretStr(self.keys.private_key) if app else None,
        )

    def variable(self, name: str, repository: str | None = None) -> str | None:
        scope = self.repository(repository).scope if repository else self.scope
        variable = scope.variables.get(name.upper())
        return variable["value"] if variable else None

    def payload(self, job: Job) -> Json:
        """The `workflow_job` event for the job as it is now. Later changes leave it as it is."""
        return bodies.job_event(job)

    def webhook(self, job: Job) -> tuple[dict[str, str], bytes]:
        """The headers and body of that event's signed delivery."""
        body = json.dumps(self.payload(job)).encode()
        headers = {
            "content-type": "application/json",
            "x-github-event": "workflow_job",
            "x-github-delivery": str(uuid.uuid4()),
            "x-hub-signature-256": signature(self.keys.webhook_secret, body),
        }
        return headers, body

    async def send(self, request: Request) -> Response:
        """A client's `Send`. The call takes effect halfway through the latency."""
        if not (latency := self.latency):
            await trio.lowlevel.checkpoint_if_cancelled()  # Yielding would cost more than the call.
            return self.handle(request)
        await trio.sleep(latency / 2)
        response = self.handle(request)
        await trio.sleep(latency / 2)
        return response

    def handle(self, request: Request) -> Response:
        target = _target(request.method, request.url)
        self.calls[target.endpoint if target else "unknown"] += 1
        try:
            if self.down:
                raise Refusal(503, "Service Unavailable")
            if target is None:
                raise Refusal(404, "Not Found")
            bearer = request.headers.get("authorization", "").partition(" ")[2]
            (self.keys.check_jwt if target.as_app else self.keys.check_token)(bearer)
        except Refusal as refusal:
            return _refused(refusal)
        if self.limits:
            return self._metered(self.limits, request, target)
        return self._serve(request, target)

    def _metered(self, limits: Limits, request: Request, target: Target) -> Response:
        on_quota = not target.as_app
        try:
            self._meter.admit(limits, target.endpoint, on_quota)
        except Refusal as refusal:
            self.refusals[target.endpoint] += 1
            response = _refused(refusal)
        else:
            response = self._serve(request, target)
            if on_quota and response.status != 304:
                self._meter.spend()
        quota = self._meter.headers(limits) if on_quota else {}
        return Response(response.status, {**response.headers, **quota}, response.body)

    def _serve(self, request: Request, target: Target) -> Response:
        if self.failure_rate and self._random.random() < self.failure_rate:
            if request.method != "GET" and self._random.random() < 0.5:
                self._apply(request, target)
            return _refused(Refusal(502, "Server Error"))
        return self._apply(request, target)

    def _apply(self, request: Request, target: Target) -> Response:
        self.settle()
        try:
            return target.handler(Asked(self, self.keys, request, target))
        except Refusal as refusal:
            return _refused(refusal)


def _refused(refusal: Refusal) -> Response:
    body = {"message": str(refusal), "status": str(refusal.status), "documentation_url": bodies.WEB}
    return Response(refusal.status, refusal.headers, body)
