"""Operations on installations."""

from collections.abc import Mapping
from typing import Any

import trio

from actors.config import installations
from actors.model.errors import Conflict
from actors.model.installation import Installation
from actors.runtime import Unanswered
from transport.github.credentials import check_private_key
from zoomies.api.caller import Caller, needs
from zoomies.api.views.installations import InstallationView, installation_view


@needs("viewer")
def listing(caller: Caller) -> list[InstallationView]:
    found = sorted(caller.snapshot.installations.values(), key=lambda it: it.name)
    return [_view(caller, it) for it in found]


@needs("viewer")
def get(caller: Caller, name: str) -> InstallationView:
    return _view(caller, caller.snapshot.installation(name))


@needs("admin")
async def add(caller: Caller, fields: Mapping[str, Any]) -> InstallationView:
    await _check_key(fields)
    return _view(caller, await caller.edit(lambda draft: installations.add(draft, fields)))


@needs("admin")
async def edit(caller: Caller, name: str, patch: Mapping[str, Any]) -> InstallationView:
    await _check_key(patch)
    return _view(caller, await caller.edit(lambda draft: installations.edit(draft, name, patch)))


@needs("operator")
async def verify(caller: Caller, name: str) -> InstallationView:
    """Probes the connection now, and shows what that found."""
    installation = caller.snapshot.installation(name)
    try:
        await caller.fleet.probe(installation.id)
    except Unanswered:
        raise Conflict(
            "github_slow",
            f"{installation.api_url} has not answered in time, or its rate limit holds calls "
            "back; check the network and HTTPS_PROXY, and see `zoomies problems`",
        ) from None
    return _view(caller, installation)


@needs("admin")
async def delete(caller: Caller, name: str) -> None:
    await caller.edit(lambda draft: installations.delete(draft, name))


async def _check_key(fields: Mapping[str, Any]) -> None:
    if isinstance(key := fields.get("private_key"), str):
        await trio.to_thread.run_sync(check_private_key, key)  # It tests the key's primes.


def _view(caller: Caller, installation: Installation) -> InstallationView:
    return installation_view(installation, caller.snapshot, caller.board)
