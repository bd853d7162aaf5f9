"""The stand-in's Actions service, which serves scale sets beside the REST API."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import trio

from actors.runtime import now
from transport.github.messages import Request, Response
from zoomies.sim.github.keys import Keys
from zoomies.sim.github.organisation import Organisation
from zoomies.sim.github.records import Json, Runner, Scope
from zoomies.sim.github.refusal import Refusal
from zoomies.sim.github.sets import ScaleSet, ScaleSets

ROOT = "/_actions/"
POLL_HELD = 50.0
_SETS, _AGENTS = "_apis/runtime/runnerscalesets", "_apis/distributedtask/pools/0/agents"
_SET, _QUEUE = _SETS + r"/(?P<set>\d+)", r"queue/(?P<set>\d+)"
_DONE = Response(204, {})


@dataclass(slots=True)
class _Asked:
    request: Request
    root: str
    params: dict[str, str]
    query: dict[str, str]

    @property
    def bearer(self) -> str:
        return self.request.headers.get("authorization", "").removeprefix("Bearer ")


class Service:
    def __init__(self, org: Organisation, keys: Keys, sets: ScaleSets) -> None:
        self._org, self._keys, self._sets = org, keys, sets
        routes: list[tuple[str, str, Callable[[_Asked], Response]]] = [
            ("GET", _QUEUE, self._poll),
            ("DELETE", _QUEUE + r"/(?P<message>\d+)", self._acknowledge),
            ("POST", _SET + "/generatejitconfig", self._register),
            ("POST", _SET + "/acquirejobs", self._acquire),
            ("POST", _SET + "/sessions", self._open),
            ("PATCH", _SET + r"/sessions/(?P<session>[\w-]+)", self._refresh),
            ("DELETE", _SET + r"/sessions/(?P<session>[\w-]+)", self._close),
            ("GET", "_apis/runtime/runnergroups/", self._find_group),
            ("GET", _SETS, self._find),
            ("POST", _SETS, self._put),
            ("GET", _SET, self._get),
            ("PATCH", _SET, self._put),
            ("DELETE", _SET, self._delete),
            ("GET", _AGENTS, self._find_runner),
            ("GET", _AGENTS + r"/(?P<runner>\d+)", self._get_runner),
            ("DELETE", _AGENTS + r"/(?P<runner>\d+)", self._deregister),
        ]
        self._routes = [
            (method, re.compile(path), re.sub(r"\(\?P<(\w+)>[^)]*\)", r"{\1}", path), serve)
            for method, path, serve in routes
        ]

    def find(self, request: Request) -> tuple[str, Callable[[], Response]]:
        """The endpoint's name, and what serves the request."""
        parts = urlsplit(request.url)
        path, query = parts.path.partition(ROOT)[2], dict(parse_qsl(parts.query))
        for method, pattern, name, serve in self._routes:
            if method == request.method and (found := pattern.fullmatch(path)):
                root = f"{parts.scheme}://{parts.netloc}{ROOT}"
                asked = _Asked(request, root, found.groupdict(), query)
                return f"{method} /{name}", lambda: serve(asked)  # noqa: B023 (It returns at once.)
        return "unknown", lambda: Response(404, {})

    async def hold(self, request: Request) -> None:
        """Waits until a poll has a message, or has been held for long enough."""
        found = re.search(f"{ROOT}{_QUEUE}", request.url) if request.method == "GET" else None
        it = self._sets.by_id.get(int(found["set"])) if found else None
        if it and it.session and not (it.items or it.unacknowledged):
            if it.news.is_set():
                it.news = trio.Event()
            with trio.move_on_after(POLL_HELD):
                await it.news.wait()

    def _scope(self, asked: _Asked) -> Scope:
        if asked.query.get("api-version") != "6.0-preview":
            raise Refusal(
                400, "No api-version was supplied.", kind="VssVersionNotSpecifiedException"
            )
        return self._keys.check_pass("admin", asked.bearer)

    def _set(self, asked: _Asked) -> ScaleSet:
        scope, it = self._scope(asked), self._sets.by_id.get(int(asked.params["set"]))
        if not it or it.scope is not scope:
            raise Refusal(404, "No such scale set.", kind="RunnerScaleSetNotFoundException")
        return it

    def _queue(self, asked: _Asked) -> ScaleSet:
        it = self._sets.by_id.get(int(asked.params["set"]))
        session = it.session if it else None
        if not (it and session and session.token == asked.bearer and now() < session.token_until):
            raise Refusal(401, "The queue's token has expired.", kind="UnauthorizedException")
        session.polled_at = now()
        return it

    def _own_session(self, asked: _Asked) -> ScaleSet:
        it = self._set(asked)
        if not it.session or it.session.id != asked.params["session"]:
            raise Refusal(404, "No such session.", kind="RunnerScaleSetSessionExpiredException")
        return it

    def _find_group(self, asked: _Asked) -> Response:
        self._scope(asked)
        found = (it for it in self._org.groups.values() if it.name == asked.query.get("groupName"))
        return _values(
            [{"id": it.id, "name": it.name, "isDefaultGroup": it.id == 1} for it in found]
        )

    def _find(self, asked: _Asked) -> Response:
        wanted = self._scope(asked), asked.query.get("runnerGroupId"), asked.query.get("name")
        sets = self._sets.by_id.values()
        return _values(
            [_shown(it) for it in sets if (it.scope, str(it.group_id), it.name) == wanted]
        )

    def _get(self, asked: _Asked) -> Response:
        return Response(200, {}, _shown(self._set(asked)))

    def _put(self, asked: _Asked) -> Response:
        old, body = self._set(asked) if asked.params else None, asked.request.body
        if body["runnerGroupId"] not in self._org.groups:
            raise Refusal(404, "No such runner group.", kind="RunnerGroupNotFoundException")
        labels = [it["name"] for it in body["labels"]]
        made = self._sets.put(old, self._scope(asked), body["name"], body["runnerGroupId"], labels)
        return Response(200, {}, _shown(made))

    def _delete(self, asked: _Asked) -> Response:
        self._sets.delete(self._set(asked))
        return _DONE

    def _open(self, asked: _Asked) -> Response:
        self._sets.open(it := self._set(asked), asked.request.body["ownerName"])
        return _session(it, asked.root)

    def _refresh(self, asked: _Asked) -> Response:
        it = self._own_session(asked)
        assert it.session
        it.session.renew()
        return _session(it, asked.root)

    def _close(self, asked: _Asked) -> Response:
        self._sets.close(self._own_session(asked))
        return _DONE

    def _poll(self, asked: _Asked) -> Response:
        it = self._queue(asked)
        it.capacity = int(asked.request.headers["x-scalesetmaxcapacity"])
        if not (message := self._sets.message(it)):
            return Response(202, {})
        body = {
            "messageId": message[0],
            "messageType": "RunnerScaleSetJobMessages",
            "statistics": _statistics(it),
            "body": json.dumps(message[1]),
        }
        return Response(200, {}, body)

    def _acknowledge(self, asked: _Asked) -> Response:
        it = self._queue(asked)
        if it.unacknowledged and it.unacknowledged[0] == int(asked.params["message"]):
            it.unacknowledged = None
        return _DONE

    def _acquire(self, asked: _Asked) -> Response:
        it = self._queue(asked)
        return _values([id for id in asked.request.body if self._sets.acquire(it, id)])

    def _register(self, asked: _Asked) -> Response:
        it, name = self._set(asked), asked.request.body["name"]
        if name in it.scope.runners:
            raise Refusal(409, f"{name} already exists.", kind="AgentExistsException")
        runner = self._org.register(name, it.labels, it.scope, it.group_id)
        runner.line = it.line
        body = {"runner": _agent(runner), "encodedJITConfig": runner.jit_config}
        return Response(200, {}, body)

    def _find_runner(self, asked: _Asked) -> Response:
        runner = self._scope(asked).runners.get(asked.query.get("agentName", ""))
        return _values([_agent(runner)] if runner else [])

    def _runner(self, asked: _Asked) -> Runner | None:
        scope, runner = self._scope(asked), self._org.runners.get(int(asked.params["runner"]))
        return runner if runner and runner.scope is scope else None

    def _get_runner(self, asked: _Asked) -> Response:
        if not (runner := self._runner(asked)):
            raise Refusal(404, "No such runner.", kind="AgentNotFoundException")
        return Response(200, {}, _agent(runner))

    def _deregister(self, asked: _Asked) -> Response:
        if (runner := self._runner(asked)) and not self._org.delete(runner):
            raise Refusal(400, f"{runner.name} is running a job.", kind="JobStillRunningException")
        return _DONE


def _values(values: list[Json] | list[int]) -> Response:
    return Response(200, {}, {"count": len(values), "value": values})


def _agent(runner: Runner) -> Json:
    return {"id": runner.id, "name": runner.name}


def _shown(it: ScaleSet) -> Json:
    labels = [{"name": label, "type": "System"} for label in sorted(it.labels)]
    return {"id": it.id, "name": it.name, "runnerGroupId": it.group_id, "labels": labels}


def _statistics(it: ScaleSet) -> Json:
    return {
        "totalAvailableJobs": len(it.offered),
        "totalAssignedJobs": len(it.assigned),
        "totalRunningJobs": len(it.running),
    }


def _session(it: ScaleSet, root: str) -> Response:
    assert it.session
    body = {
        "sessionId": it.session.id,
        "ownerName": it.session.owner,
        "runnerScaleSet": _shown(it),
        "messageQueueUrl": f"{root}queue/{it.id}?sessionId={it.session.id}",
        "messageQueueAccessToken": it.session.token,
        "statistics": _statistics(it),
    }
    return Response(200, {}, body)
