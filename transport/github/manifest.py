"""The App manifest flow: GitHub makes an App from our description, and hands over its key."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import quote

from pydantic import BaseModel, Field

from actors.model.connection import Connection
from actors.model.installation import Installation
from actors.model.ports.administration import Want
from actors.model.ports.github import Answer, Call, Need, Rejected
from transport.github.credentials import AppCredentials
from transport.github.exchange import HEADERS, Exchange, failure, read
from transport.github.messages import Request, Send
from transport.github.probe import permission_for
from transport.github.scopes import ORG, REPO, scope_of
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


class _Unpaced:
    """A person is waiting for the answer, so a rate limit is an error and not a wait."""

    async def admit(self, call: Call) -> None:
        return

    def done(self, call: Call, answer: Answer) -> None:
        if answer.limited:
            raise Rejected(429, "GitHub is limiting calls.")


def form_url(connection: Connection, state: str) -> str:
    """Where a browser posts the manifest."""
    owner = "" if connection.personal else f"/organizations/{connection.target.partition('/')[0]}"
    return f"{web_url(connection.api_url)}{owner}/settings/apps/new?state={quote(state)}"


def manifest(connection: Connection, redirect_url: str, webhook_path: str) -> str:
    scope, hooked = REPO if "/" in connection.target else ORG, bool(connection.public_url)
    wants: list[Want] = ["runners", "reruns" if connection.reruns else "jobs"]
    if connection.routes:
        wants.append("variables")
    permissions = {"metadata": "read"} | dict(permission_for(it, scope) for it in wants)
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
    response = await send(Request("POST", url, HEADERS))
    if response.status != 201:
        raise failure(_CONVERT, response, _AGAIN)
    made, web = read(_CONVERT, response, _Converted.model_validate), web_url(api_url)
    page = made.html_url if made.html_url.startswith(f"{web}/") else f"{web}/apps/{made.slug}"
    secret = made.webhook_secret or secrets.token_hex(20)
    return App(made.id, f"{page}/installations/new", made.pem, secret, bool(made.webhook_secret))


async def share_secret(send: Send, installation: Installation) -> None:
    """Has the App sign its webhooks with the installation's secret."""
    body = {"secret": installation.webhook_secret.get_secret_value()}
    app = AppCredentials(
        installation, scope_of(installation)[0].template, Exchange(_Unpaced(), send)
    )
    await app.as_app(_SET_SECRET, "/app/hook/config", body, 200)
