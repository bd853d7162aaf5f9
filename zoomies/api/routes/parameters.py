"""What routes take from a request."""

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, Query, Request
from pydantic import AfterValidator

from actors.model.errors import Invalid
from actors.model.schema import Spec, suggest
from zoomies.api.caller import Caller
from zoomies.api.exchange import json_object

BODIES: set[type[Spec]] = set()  # The models that routes take, for the OpenAPI document.


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _fields(request: Request) -> dict[str, Any]:
    return json_object(await request.body())


async def refuse_unknown(request: Request) -> None:
    """A mistyped filter, or `dry_run`, must not be taken for none. A short list ignores paging."""
    if request.scope["query_string"]:
        known = [it.alias for it in request.scope["route"].dependant.query_params]
        for name in request.query_params.keys() - {*known, "limit", "offset"}:
            hint = suggest(name, known) or f"; this path takes {', '.join(known) or 'none'}"
            raise Invalid(f"unknown parameter{hint}", name[:100])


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
