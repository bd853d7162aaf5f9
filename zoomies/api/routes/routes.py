"""/routes"""

from fastapi import APIRouter

from actors.model.route import RouteSpec
from zoomies.api.operations import routes
from zoomies.api.routes.parameters import Asker, Fields, Name, takes
from zoomies.api.views.common import Items
from zoomies.api.views.routes import PinRequest, RoutesCheck, RouteView

router = APIRouter(prefix="/routes", tags=["routes"])


@router.get("")
async def list_routes(caller: Asker) -> Items[RouteView]:
    return Items[RouteView](items=routes.listing(caller))


@router.post("", status_code=201, openapi_extra=takes(RouteSpec))
async def create_route(caller: Asker, fields: Fields) -> RouteView:
    return await routes.create(caller, fields)


@router.post("/check")
async def check_routes(
    caller: Asker, route: str | None = None, repair: bool = False
) -> RoutesCheck:
    """Compares the variables on GitHub with what they should hold. Only `repair` writes."""
    return await routes.check(caller, route, repair)


@router.get("/{id}")
async def get_route(caller: Asker, id: Name) -> RouteView:
    return routes.get(caller, id)


@router.patch("/{id}", openapi_extra=takes(RouteSpec, patch=True))
async def edit_route(caller: Asker, id: Name, patch: Fields) -> RouteView:
    return await routes.edit(caller, id, patch)


@router.delete("/{id}", status_code=204)
async def delete_route(caller: Asker, id: Name) -> None:
    """Its variables keep their last values, since workflows may still read them."""
    await routes.delete(caller, id)


@router.post("/{id}/pin", openapi_extra=takes(PinRequest))
async def pin_route(caller: Asker, id: Name, fields: Fields) -> RouteView:
    """Holds the route on one member, whatever the load, and ends any spill."""
    return await routes.pin(caller, id, fields)


@router.post("/{id}/unpin")
async def unpin_route(caller: Asker, id: Name) -> RouteView:
    return await routes.unpin(caller, id)
