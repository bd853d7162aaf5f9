"""Connecting GitHub by an App's manifest. The App's key goes from GitHub straight to the store."""

import secrets
from collections.abc import Mapping
from typing import Any

import trio

from actors.config import connections, installations
from actors.fleet import Fleet
from actors.model.connection import Connection
from actors.model.errors import Conflict
from actors.model.ports.github import GitHubError
from actors.model.schema import Spec
from actors.runtime import now
from transport.github import manifest
from transport.github.wire import open_wire
from zoomies.api.caller import Caller, needs
from zoomies.api.views.common import Moment

START_PATH = "/github/connect"
RETURN_PATH = "/github/connected"


class ConnectionView(Spec):
    state: str
    target: str
    url: str
    """The page to open in a browser. Whoever has it can finish the connection."""
    expires_at: Moment
    install_url: str | None
    """Where the App is installed on its target. Null until the App exists."""


@needs("admin")
async def begin(caller: Caller, fields: Mapping[str, Any]) -> ConnectionView:
    state = secrets.token_urlsafe(32)
    return _view(await caller.edit(lambda draft: connections.begin(draft, fields, state)), state)


@needs("admin")
def get(caller: Caller, state: str) -> ConnectionView:
    return _view(connections.find(caller.snapshot, state, now()), state)


async def finish(fleet: Fleet, state: str, code: str) -> str:
    """Returns where to install the App. The `state` stands for the admin who began."""
    connection = connections.find(fleet.snapshot, state, now())
    if connection.install_url:
        return connection.install_url
    installations.refuse_twin(fleet.snapshot, connection.target)
    with trio.CancelScope(shield=True):  # GitHub gives the key once, even to a closed browser tab.
        async with open_wire() as send:
            try:
                app = await manifest.convert(send, connection.api_url, code)
            except GitHubError as error:
                raise Conflict("github", str(error)) from None
            credentials = {
                "app_id": app.id,
                "private_key": app.private_key,
                "webhook_secret": app.webhook_secret,
            }
            installation = await fleet.edit(
                lambda draft: connections.finish(draft, connection, credentials, app.install_url),
                by=connection.by,
            )
            try:
                if connection.public_url and not app.secret_is_known:
                    await manifest.share_secret(send, installation)
            except GitHubError as error:
                raise Conflict(
                    "github",
                    f"The App is connected, but its webhooks have no secret. {error} Set one on "
                    "the App's page and with `zoomies installations edit`, then load this again.",
                ) from None
    return app.install_url


def _view(connection: Connection, state: str) -> ConnectionView:
    return ConnectionView(
        state=state,
        target=connection.target,
        url=f"{connection.browser_url.rstrip('/')}{START_PATH}?state={state}",
        expires_at=connection.expires_at,
        install_url=connection.install_url or None,
    )
