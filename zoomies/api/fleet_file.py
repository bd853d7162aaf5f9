"""The fleet as a file, over HTTP. The file's tables travel as JSON."""

from functools import partial
from typing import Any

from fastapi import APIRouter

from actors.config import fleet_file
from actors.model.fleet_file import FleetFile
from actors.model.schema import validate
from zoomies.api.routes.parameters import Asker, Fields, takes

router = APIRouter(tags=["fleet file"])


@router.get("/fleet-file")
async def export_fleet(caller: Asker) -> dict[str, Any]:
    """The fleet as the tables of a fleet file, with no secret."""
    return fleet_file.export(caller.snapshot)


@router.post("/fleet-file", openapi_extra=takes(FleetFile))
async def apply_fleet(
    caller: Asker, fields: Fields, dry_run: bool = False, prune: bool = False, confirm: bool = False
) -> fleet_file.Plan:
    """Makes the fleet match the file, all at once or not at all, and answers with what it did."""
    make = partial(fleet_file.apply, file=validate(FleetFile, fields), prune=prune, confirm=confirm)
    return caller.fleet.rehearse(make)[0] if dry_run else await caller.edit(make)
