"""/connections"""

from fastapi import APIRouter

from actors.model.connection import ConnectionSpec
from zoomies.api.operations import connections
from zoomies.api.operations.connections import ConnectionView
from zoomies.api.routes.parameters import Asker, Fields, takes

router = APIRouter(prefix="/connections", tags=["installations"])


@router.post("", status_code=201, openapi_extra=takes(ConnectionSpec))
async def begin_connection(caller: Asker, fields: Fields) -> ConnectionView:
    """Begins making a GitHub App. Send a browser to the `url` that this returns."""
    return await connections.begin(caller, fields)


@router.get("/{state}")
async def get_connection(caller: Asker, state: str) -> ConnectionView:
    return connections.get(caller, state)
