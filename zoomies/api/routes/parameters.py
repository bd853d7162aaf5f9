"""What routes take from a request."""

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, Query, Request
from pydantic import AfterValidator

from actors.model.schema import Spec
from zoomies.api.caller import Caller
from zoomies.api.exchange import json_object

BODIES: set[type[Spec]] = set()  # The models that routes take, for the OpenAPI document.


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _fields(request: Request) -> dict[str, Any]:
    return json_object(await request.body())


Asker = Annotated[Caller, Depends(_caller)]
Fields = Annotated[dict[str, Any], Depends(_fields)]
Name = Annotated[str, AfterValidator(unquote)]  # Or an id.
Limit = Annotated[int, Query(ge=1, le=500)]
Offset = Annotated[int, Query(ge=0, le=2**53)]
PAGE = 50


def takes(model: type[Spec], patch: bool = False) -> dict[str, Any]:
    """Documents a body. Its operation checks it, since absent and null differ there."""
    BODIES.add(model)
    schema = {"$ref": f"#/components/schemas/{model.__name__}{'Patch' * patch}"}
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}
