"""/status, /problems, /audit and /settings"""

from fastapi import APIRouter

from zoomies.api.operations import fleet
from zoomies.api.routes.parameters import PAGE, Asker, Fields, Limit, Name, Offset
from zoomies.api.views.common import Items, Page
from zoomies.api.views.fleet import EventView, ProblemView, SettingView, StatusView

router = APIRouter(tags=["fleet"])
_BY_KEY = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


@router.get("/status")
async def get_status(caller: Asker) -> StatusView:
    return fleet.status(caller)


@router.get("/problems")
async def list_problems(caller: Asker) -> Items[ProblemView]:
    return Items[ProblemView](items=fleet.problems(caller))


@router.get("/audit")
async def list_events(
    caller: Asker,
    kind: str | None = None,
    subject: str | None = None,
    limit: Limit = PAGE,
    offset: Offset = 0,
) -> Page[EventView]:
    return await fleet.audit(caller, kind, subject, limit, offset)


@router.get("/settings")
async def list_settings(caller: Asker) -> Items[SettingView]:
    return Items[SettingView](items=fleet.settings(caller))


@router.patch("/settings", openapi_extra=_BY_KEY)
async def change_settings(caller: Asker, values: Fields) -> Items[SettingView]:
    """Takes values by their dotted keys, and stores all or none. Null unsets one."""
    return Items[SettingView](items=await fleet.change_settings(caller, values))


@router.get("/settings/{key}")
async def get_setting(caller: Asker, key: Name) -> SettingView:
    return fleet.setting(caller, key)
