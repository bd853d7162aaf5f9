"""The organisation behind GitHub's front door: credentials, limits, faults and counts."""

import json
import random
import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache, partial

import trio
from pydantic import SecretStr

from actors.model.installation import Installation
from transport.github.messages import Request, Response
from transport.github.webhooks import signature
from zoomies.sim.github import bodies
from zoomies.sim.github.admin_endpoints import ROUTES
from zoomies.sim.github.hook import Hook
from zoomies.sim.github.keys import Keys
from zoomies.sim.github.limits import Limits, Meter
from zoomies.sim.github.organisation import ConfigRefused, Organisation
from zoomies.sim.github.records import Job, Json, Runner
from zoomies.sim.github.refusal import Refusal
from zoomies.sim.github.routing import Asked, Target
from zoomies.sim.github.service import ROOT, Service
from zoomies.sim.github.sets import ScaleSets

_target = lru_cache(maxsize=8192)(ROUTES.find)


class StandInGitHub(Organisation):
    """It answers under any host name. Its switches may be changed at any time."""

    def __init__(self, name: str = "acme", *, seed: int = 0, limits: Limits | None = None) -> None:
        super().__init__(name)
        self.url = bodies.API  # `open_server` puts its own here.
        self.keys = Keys()
        self.hook = Hook()
        self.sets = ScaleSets(self)
        self.limits = limits
        self.down = False
        self.failure_rate = 0.0  # Half of the writes that fail take effect all the same.
        self.latency = 0.0  # Of a call through `send`.
        self.calls: Counter[str] = Counter()  # By method and path template.
        self.refusals: Counter[str] = Counter()  # Likewise, those refused for a rate limit.
        self.spent = 0  # The calls that have counted against the hourly quota.
        self._service = Service(self, self.keys, self.sets)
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

    def enrol(self, token: str, name: str, labels: Iterable[str], group: str) -> Runner:
        """What `config.sh` does. Raises `ConfigRefused`."""
        ids = {it.name.lower(): it.id for it in self.groups.values()} | {"": 1}
        try:
            scope = self.keys.check_pass("registration", token)
        except Refusal as refusal:
            raise ConfigRefused(str(refusal)) from None
        if self.down or name in scope.runners or group.lower() not in ids:
            raise ConfigRefused("GitHub is down, the name is taken, or there is no such group")
        runner = self.register(name, labels, scope, ids[group.lower()])
        runner.ephemeral = False
        return runner

    def payload(self, job: Job) -> Json:
        """The `workflow_job` event for the job as it is now. Later changes leave it as it is."""
        return bodies.job_event(job)

    def webhook(self, job: Job) -> tuple[dict[str, str], bytes]:
        """The headers and body of that event's signed delivery."""
        return self.signed("workflow_job", self.payload(job), str(uuid.uuid4()))

    def signed(self, event: str, payload: Json, guid: str) -> tuple[dict[str, str], bytes]:
        body = json.dumps(payload).encode()
        headers = {
            "content-type": "application/json",
            "x-github-event": event,
            "x-github-delivery": guid,
            "x-hub-signature-256": signature(self.keys.webhook_secret, body),
        }
        return headers, body

    async def send(self, request: Request) -> Response:
        """A client's `Send`. The call takes effect halfway through the latency."""
        if ROOT in request.url and not self.down:
            await self._service.hold(request)
        if not (latency := self.latency):
            await trio.lowlevel.checkpoint_if_cancelled()  # Yielding would cost more than the call.
            return self.handle(request)
        await trio.sleep(latency / 2)
        response = self.handle(request)
        await trio.sleep(latency / 2)
        return response

    def handle(self, request: Request) -> Response:
        """Answers at once, even a scale set's long poll."""
        target, serve = _target(request.method, request.url), None
        endpoint = target.endpoint if target else "unknown"
        if ROOT in request.url:
            endpoint, serve = self._service.find(request)
        self.calls[endpoint] += 1
        try:
            if self.down:
                raise Refusal(503, "Service Unavailable")
            if target:
                self._check(request, target)
                serve = partial(target.handler, Asked(self, self.keys, self.hook, request, target))
            elif not serve:
                raise Refusal(404, "Not Found")
        except Refusal as refusal:
            return _refused(refusal)
        if not (limits := self.limits):
            return self._serve(request, serve)
        on_quota = bool(target and target.takes == "token")
        try:
            self._meter.admit(limits, endpoint, on_quota)
        except Refusal as refusal:
            self.refusals[endpoint] += 1
            response = _refused(refusal)
        else:
            response = self._serve(request, serve)
            if on_quota and response.status != 304:
                self._meter.spend()
                self.spent += 1
        quota = self._meter.headers(limits) if on_quota else {}
        return Response(response.status, {**response.headers, **quota}, response.body)

    def _check(self, request: Request, target: Target) -> None:
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        if target.takes == "token":
            self.keys.check_token(bearer)
            self.keys.check_permission(target.endpoint)
        elif target.takes == "jwt":
            self.keys.check_jwt(bearer)

    def _serve(self, request: Request, serve: Callable[[], Response]) -> Response:
        if self.failure_rate and self._random.random() < self.failure_rate:
            if request.method != "GET" and self._random.random() < 0.5:
                self._apply(serve)
            return _refused(Refusal(502, "Server Error"))
        return self._apply(serve)

    def _apply(self, serve: Callable[[], Response]) -> Response:
        self.settle()
        try:
            return serve()
        except Refusal as refusal:
            return _refused(refusal)


def _refused(refusal: Refusal) -> Response:
    body = {"message": str(refusal), "status": str(refusal.status), "documentation_url": bodies.WEB}
    if refusal.kind:
        body = {"message": str(refusal), "typeName": f"GitHub.Actions.{refusal.kind}"}
    return Response(refusal.status, refusal.headers, body)
