"""The `ScaleSets` port on the Actions service: sets, their runners, and a session's queue."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from actors.model.ports.github import Call, Need, Registration, Rejected, Removal
from actors.model.ports.scale_sets import Batch, ScaleSet, SetSpec, Statistics
from transport.github import set_shapes as shapes
from transport.github.actions_service import API_VERSION, HEADERS, ActionsService, expect, extended
from transport.github.exchange import read
from transport.github.messages import Response

SETS = "_apis/runtime/runnerscalesets"
AGENTS = "_apis/distributedtask/pools/0/agents"
GROUPS = "_apis/runtime/runnergroups/"
HELD = 60.0  # GitHub holds a poll for about 50 seconds.
TAKEN = (
    "A set has one listener. If another controller uses this name in this group, rename the pool; "
    "a session left by a crash lapses by itself."
)


def _call(method: str, template: str, need: Need = Need.REGISTER) -> Call:
    return Call(need, f"{method} /{template}", method != "GET", service=True)


_GROUP = _call("GET", GROUPS)
_FIND, _CREATE = _call("GET", SETS), _call("POST", SETS)
_GET, _UPDATE = _call("GET", SETS + "/{set_id}"), _call("PATCH", SETS + "/{set_id}")
_DELETE = _call("DELETE", SETS + "/{set_id}", Need.CLEAN_UP)
_OPEN = _call("POST", SETS + "/{set_id}/sessions")
_REFRESH = _call("PATCH", SETS + "/{set_id}/sessions/{session}")
_CLOSE = _call("DELETE", SETS + "/{set_id}/sessions/{session}")
_ACQUIRE = _call("POST", SETS + "/{set_id}/acquirejobs")
_REGISTER = _call("POST", SETS + "/{set_id}/generatejitconfig")
_DEREGISTER = _call("DELETE", AGENTS + "/{runner_id}", Need.CLEAN_UP)
_RUNNER = _call("GET", AGENTS + "/{runner_id}", Need.CLEAN_UP)
_NAMED = _call("GET", AGENTS, Need.CLEAN_UP)
_POLL = replace(_call("GET", "queue"), held=HELD)
_ACKNOWLEDGE = _call("DELETE", "queue/{message_id}")


class ServiceScaleSets:
    def __init__(self, service: ActionsService) -> None:
        self._service = service

    async def group_id(self, name: str) -> int:
        if found := await self._named(_GROUP, GROUPS, {"groupName": name}):
            return found[0].id
        raise Rejected(404, f"The scale-set service knows no runner group {name}: choose another.")

    async def get(self, set_id: int) -> ScaleSet | None:
        response = await self._service.call(_GET, f"{SETS}/{set_id}")
        return None if response.status == 404 else _set(_GET, response)

    async def find(self, spec: SetSpec) -> ScaleSet | None:
        query = {"runnerGroupId": spec.group_id, "name": spec.name}
        response = expect(_FIND, await self._service.call(_FIND, SETS, None, query), (200,))
        found = read(_FIND, response, shapes.Values[shapes.Set].model_validate).value or ()
        return next((it.plain for it in found if it.name.lower() == spec.name.lower()), None)

    async def create(self, spec: SetSpec) -> ScaleSet:
        return _set(_CREATE, await self._service.call(_CREATE, SETS, _body(spec)))

    async def update(self, set_id: int, spec: SetSpec) -> ScaleSet:
        return _set(_UPDATE, await self._service.call(_UPDATE, f"{SETS}/{set_id}", _body(spec)))

    async def delete(self, set_id: int) -> None:
        expect(_DELETE, await self._service.call(_DELETE, f"{SETS}/{set_id}"), (204, 404))

    async def open(self, set_id: int, owner: str) -> "_Session":
        path = f"{SETS}/{set_id}/sessions"
        response = await self._service.call(_OPEN, path, {"ownerName": owner})
        expect(_OPEN, response, (200,), TAKEN * (response.status == 409))
        return _Session(self._service, set_id, read(_OPEN, response, shapes.Session.model_validate))

    async def close(self, set_id: int, session_id: str) -> None:
        response = await self._service.call(_CLOSE, f"{SETS}/{set_id}/sessions/{session_id}")
        expect(_CLOSE, response, (204, 400, 404))  # One that has lapsed is as good as closed.

    async def register(self, set_id: int, name: str) -> Registration:
        call, body = replace(_REGISTER, runner=name), {"name": name, "workFolder": "_work"}
        response = await self._service.call(call, f"{SETS}/{set_id}/generatejitconfig", body)
        made = read(call, expect(call, response, (200,)), shapes.JitConfig.model_validate)
        return Registration(made.runner.id, made.config)

    async def deregister(self, runner_id: int) -> Removal:
        response = await self._service.call(_DEREGISTER, f"{AGENTS}/{runner_id}")
        if response.status >= 400 and "JobStillRunning" in response.body["typeName"]:
            return "busy"
        return "removed" if expect(_DEREGISTER, response, (204, 404)).status == 204 else "absent"

    async def exists(self, runner_id: int) -> bool:
        response = await self._service.call(_RUNNER, f"{AGENTS}/{runner_id}")
        return expect(_RUNNER, response, (200, 404)).status == 200

    async def named(self, name: str) -> int | None:
        found = await self._named(_NAMED, AGENTS, {"agentName": name})
        return next((it.id for it in found if it.name == name), None)

    async def _named(self, call: Call, path: str, query: dict[str, str]) -> list[shapes.Named]:
        response = expect(call, await self._service.call(call, path, None, query), (200,))
        return read(call, response, shapes.Values[shapes.Named].model_validate).value or []


class _Session:
    def __init__(self, service: ActionsService, set_id: int, opened: shapes.Session) -> None:
        self.id = opened.session_id
        self.statistics = opened.statistics.plain if opened.statistics else Statistics()
        self._service, self._path, self._queue = service, f"{SETS}/{set_id}", opened
        self._last = 0

    async def next(self, capacity: int) -> Batch | None:
        headers = {
            "accept": f"application/json; api-version={API_VERSION}",
            "x-scalesetmaxcapacity": str(capacity),
        }
        query = {"lastMessageId": self._last} if self._last else {}
        response = await self._fresh(partial(self._on_queue, _POLL, "", query, headers))
        if expect(_POLL, response, (200, 202)).status == 202 or not response.body:
            return None
        return read(_POLL, response, shapes.Message.model_validate).plain

    async def acknowledge(self, batch: Batch) -> None:
        delete = partial(self._on_queue, _ACKNOWLEDGE, str(batch.id), {}, HEADERS)
        expect(_ACKNOWLEDGE, await self._fresh(delete), (204, 404))
        self._last = batch.id

    async def acquire(self, request_ids: Sequence[int]) -> None:
        path, body = f"{self._path}/acquirejobs", list(request_ids)
        response = await self._fresh(
            lambda: self._service.call(_ACQUIRE, path, body, token=self._token())
        )
        expect(_ACQUIRE, response, (200,))

    def _token(self) -> str:
        return self._queue.message_queue_access_token

    async def _on_queue(
        self, call: Call, path: str, query: dict[str, int], headers: dict[str, str]
    ) -> Response:
        url = extended(self._service.check_address(self._queue.message_queue_url), path, query)
        return await self._service.exchange(call, url, self._token, more=headers)

    async def _fresh(self, attempt: Callable[[], Awaitable[Response]]) -> Response:
        """A queue's token lapses before its session does."""
        if (response := await attempt()).status != 401:
            return response
        response = await self._service.call(_REFRESH, f"{self._path}/sessions/{self.id}")
        expect(_REFRESH, response, (200,))
        self._queue = read(_REFRESH, response, shapes.Session.model_validate)
        return await attempt()


def _set(call: Call, response: Response) -> ScaleSet:
    return read(call, expect(call, response, (200,)), shapes.Set.model_validate).plain


def _body(spec: SetSpec) -> dict[str, Any]:
    return {
        "name": spec.name,
        "runnerGroupId": spec.group_id,
        "labels": [{"name": it, "type": "System"} for it in sorted(spec.labels)],
        "RunnerSetting": {"disableUpdate": True},  # A new version comes with a new image.
    }
