"""Operations on the fleet as a file."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from actors.config import export as exporting
from actors.config import fleet_file
from actors.model.fleet_file import FleetFile
from actors.model.schema import validate
from zoomies.api.caller import Caller, needs


@needs("viewer")
def export(caller: Caller) -> dict[str, Any]:
    return exporting.export(caller.snapshot)


@needs("admin")
async def apply(
    caller: Caller, fields: Mapping[str, Any], dry_run: bool, prune: bool, confirm: bool
) -> fleet_file.Plan:
    make = partial(fleet_file.apply, file=validate(FleetFile, fields), prune=prune, confirm=confirm)
    return caller.fleet.rehearse(make)[0] if dry_run else await caller.edit(make)
