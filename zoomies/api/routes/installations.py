"""/installations"""

from fastapi import APIRouter

from actors.model.installation import InstallationSpec
from zoomies.api.operations import installations
from zoomies.api.routes.parameters import Asker, Fields, Name, takes
from zoomies.api.views.common import Items
from zoomies.api.views.installations import InstallationView

router = APIRouter(prefix="/installations", tags=["installations"])


@router.get("")
async def list_installations(caller: Asker) -> Items[InstallationView]:
    return Items[InstallationView](items=installations.listing(caller))


@router.post("", status_code=201, openapi_extra=takes(InstallationSpec))
async def add_installation(caller: Asker, fields: Fields) -> InstallationView:
    return await installations.add(caller, fields)


@router.get("/{id}")
async def get_installation(caller: Asker, id: Name) -> InstallationView:
    return installations.get(caller, id)


@router.patch("/{id}", openapi_extra=takes(InstallationSpec, patch=True))
async def edit_installation(caller: Asker, id: Name, patch: Fields) -> InstallationView:
    return await installations.edit(caller, id, patch)


@router.post("/{id}/verify")
async def verify_installation(caller: Asker, id: Name) -> InstallationView:
    return await installations.verify(caller, id)


@router.delete("/{id}", status_code=204)
async def delete_installation(caller: Asker, id: Name) -> None:
    await installations.delete(caller, id)
