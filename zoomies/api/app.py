"""The REST API under /api/v1, and its OpenAPI document. `front` has checked the token already."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from actors.model.errors import Invalid, Refused
from actors.runtime import Unanswered
from zoomies.api import fleet_file
from zoomies.api.errors import ErrorReply, Turned, reply_to
from zoomies.api.routes import (
    accounts,
    connections,
    fleet,
    hosts,
    insight,
    installations,
    pools,
    routes,
    work,
)
from zoomies.api.routes.parameters import BODIES, refuse_unknown

PREFIX = "/api/v1"
_UNROUTED = {404: "not_found", 405: "method_not_allowed"}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        self.openapi_schema = self.openapi_schema or _document(self)
        return self.openapi_schema


@cache
def rest_api() -> FastAPI:
    """It holds no state: each request brings its `Caller`."""
    api = _Api(
        title="Zoomies",
        version=version("zoomies"),
        openapi_url=f"{PREFIX}/openapi.json",
        dependencies=[Depends(refuse_unknown)],
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": {"model": ErrorReply}, 503: {"model": ErrorReply}},
    )
    parts = installations, connections, pools, routes, hosts, work, fleet, fleet_file, accounts
    for part in (*parts, insight):
        api.include_router(part.router, prefix=PREFIX)
    for kind in (Refused, Unanswered, RequestValidationError, HTTPException):
        api.add_exception_handler(kind, _refuse)
    return api


async def _refuse(request: Request, failure: Exception) -> Response:
    headers = None
    if isinstance(failure, RequestValidationError):
        first = failure.errors()[0]
        cause = first["msg"].removeprefix("Value error, ").replace("Input should", "must", 1)
        failure = Invalid(cause, ".".join(map(str, first["loc"][1:])) or None)
    elif isinstance(failure, HTTPException):
        status, headers = failure.status_code, failure.headers
        message = f"{failure.detail}: {PREFIX}/openapi.json lists the paths and their methods"
        failure = Turned(status, _UNROUTED.get(status, "bad_request"), message)
    assert isinstance(failure, Refused | Unanswered)
    status, body = reply_to(failure)
    return Response(body, status, headers, "application/json")


def _document(api: FastAPI) -> dict[str, Any]:
    document = get_openapi(title=api.title, version=api.version, routes=api.routes)
    models = sorted(BODIES, key=lambda it: it.__name__)
    _, bodies = models_json_schema(
        [(it, "validation") for it in models], ref_template="#/components/schemas/{model}"
    )
    schemas = bodies["$defs"] | document["components"]["schemas"]
    for model in models:
        if f"/{model.__name__}Patch" in str(document["paths"]):
            schemas[f"{model.__name__}Patch"] = {
                "type": "object",
                "description": "An absent key keeps its value, and null gives it its default.",
                "additionalProperties": False,
                "properties": {
                    key: {"anyOf": [value, {"type": "null"}]}
                    for key, value in schemas[model.__name__]["properties"].items()
                },
            }
    bearer = {"bearer": {"type": "http", "scheme": "bearer"}}
    components = {"schemas": schemas, "securitySchemes": bearer}
    return document | {"components": components, "security": [{"bearer": []}]}
