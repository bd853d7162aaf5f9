"""The fleet as a file, over HTTP. The file's tables travel as JSON."""

from typing import Any

from fastapi import APIRouter

from actors.config.fleet_file import Plan
from actors.model.fleet_file import FleetFile
from zoomies.api.operations import fleet_file
from zoomies.api.routes.parameters import Asker, Fields, takes

router = APIRouter(tags=["fleet file"])


@router.get("/fleet-file")
async def export_fleet(caller: Asker) -> dict[str, Any]:
    """The fleet as the tables of a fleet file, with no secret."""
    return fleet_file.export(caller)


@router.post("/fleet-file", openapi_extra=takes(FleetFile))
async def apply_fleet(
    caller: Asker, fields: Fields, dry_run: bool = False, prune: bool = False, confirm: bool = False
) -> Plan:
    """Makes the fleet match the file, all at once or not at all, and answers with what it did."""
    return await fleet_file.apply(caller, fields, dry_run, prune, confirm)
