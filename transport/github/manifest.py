"""The App manifest flow: GitHub makes an App from our description, and hands over its key."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import quote

from pydantic import BaseModel, Field

from actors.model.connection import Connection
from actors.model.installation import Installation
from actors.model.ports.github import Call, Need
from transport.github.credentials import _App
from transport.github.exchange import _HEADERS, failure, read
from transport.github.messages import Request, Send
from transport.github.shapes import Id
from transport.github.sites import web_url

LONGEST_NAME = 34
NO_HOOK = "https://example.com/unused"  # GitHub wants an address even for a hook that is off.
_CONVERT = Call(Need.REGISTER, "POST /app-manifests/{code}/conversions", True)
_SET_SECRET = Call(Need.REGISTER, "PATCH /app/hook/config", True)
_AGAIN = "A code works once, within an hour: run `zoomies installations connect` again."


class _Converted(BaseModel):
    id: Id
    slug: Annotated[str, Field(pattern=r"^[\w.-]+$")]
    pem: Annotated[str, Field(min_length=1, repr=False)]
    webhook_secret: Annotated[str | None, Field(repr=False)] = None
    html_url: str


@dataclass(frozen=True, slots=True)
class App:
    id: int
    install_url: str
    private_key: str = field(repr=False)
    webhook_secret: str = field(repr=False)
    secret_is_known: bool  # To GitHub, which does not always make one.


def form_url(connection: Connection, state: str) -> str:
    """Where a browser posts the manifest."""
    owner = "" if connection.personal else f"/organizations/{connection.target.partition('/')[0]}"
    return f"{web_url(connection.api_url)}{owner}/settings/apps/new?state={quote(state)}"


def manifest(connection: Connection, redirect_url: str, webhook_path: str) -> str:
    organisation, hooked = "/" not in connection.target, bool(connection.public_url)
    runners = "organization_self_hosted_runners" if organisation else "administration"
    permissions = {
        "metadata": "read",
        "actions": "write" if connection.reruns else "read",
        runners: "write",
    }
    if connection.routes:
        permissions[f"{'organization_' * organisation}actions_variables"] = "write"
    hook = connection.public_url.rstrip("/") + webhook_path if hooked else NO_HOOK
    # An App's name is unique on its GitHub, and two controllers may serve one organisation.
    name = f"Zoomies {connection.target.replace('/', ' ')}"[: LONGEST_NAME - 5]
    described = {
        "name": f"{name} {connection.id[:4]}",
        "url": f"{web_url(connection.api_url)}/{connection.target}",
        "description": "Starts self-hosted runners for queued jobs.",
        "public": False,
        "redirect_url": redirect_url,
        "hook_attributes": {"url": hook, "active": hooked},
        "default_permissions": permissions,
        "default_events": ["workflow_job"] if hooked else [],
    }
    return json.dumps(described)


async def convert(send: Send, api_url: str, code: str) -> App:
    url = f"{api_url}/app-manifests/{quote(code, safe='')}/conversions"
    response = await send(Request("POST", url, _HEADERS))
    if response.status != 201:
        raise failure(_CONVERT, response, _AGAIN)
    made, web = read(_CONVERT, response, _Converted.model_validate), web_url(api_url)
    page = made.html_url if made.html_url.startswith(f"{web}/") else f"{web}/apps/{made.slug}"
    secret = made.webhook_secret or secrets.token_hex(20)
    return App(made.id, f"{page}/installations/new", made.pem, secret, bool(made.webhook_secret))


async def share_secret(send: Send, installation: Installation) -> None:
    """Has the App sign its webhooks with the installation's secret."""
    url = f"{installation.api_url}/app/hook/config"
    body = {"secret": installation.webhook_secret.get_secret_value()}
    headers = _HEADERS | {"authorization": f"Bearer {_App(installation, '', None)._jwt()}"}  # type: ignore[arg-type]
    response = await send(Request("PATCH", url, headers, body))
    if response.status != 200:
        raise failure(_SET_SECRET, response, "")
