"""The Actions service, where scale sets live: its address, its admin token, and calls to it."""

from collections.abc import Awaitable, Callable, Container, Mapping
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import trio
from pydantic import BaseModel, Field

from actors.model.installation import Installation
from actors.model.ports.github import Call, GitHubError, Need, Unavailable
from actors.runtime import now
from transport.github.exchange import Exchange, failure, read
from transport.github.messages import Response
from transport.github.sites import web_url

API_VERSION = "6.0-preview"
HEADERS = {"accept": "application/json", "content-type": "application/json"}
RENEW_EARLY = 60.0
SHORTEST_LIFE = 30.0  # Our clock may be wrong, and a 401 renews the token in any case.
TRIES = 3  # GitHub may refuse a registration token that has not reached all its servers.
_CONNECT = Call(Need.REGISTER, "POST /actions/runner-registration", True)
_NO_SETS = "This GitHub may have no runner scale sets: turn the pool's scale_set off."

Token = Annotated[str, Field(pattern=r"^[!-~]+$", repr=False)]
Address = Annotated[str, Field(pattern=r"^https?://[^\s/\[\]]+(/\S*)?$")]


class _Connection(BaseModel):
    url: Address
    token: Token


class ActionsService:
    def __init__(
        self,
        installation: Installation,
        exchange: Exchange,
        registration_token: Callable[[], Awaitable[str]],
    ) -> None:
        self.exchange = exchange
        self._installation = installation
        self._registration_token = registration_token
        self._url = self._token = ""
        self._renew_at = float("-inf")
        self._renewal = trio.StrictFIFOLock()
        self._failure: GitHubError | None = None

    async def call(
        self,
        call: Call,
        path: str,
        body: Any = None,
        query: Mapping[str, object] | None = None,
        token: str | None = None,
    ) -> Response:
        """It goes with the admin token, unless it is given a queue's."""
        for again in (token is None, False):
            await self._prepare()
            url = extended(self._url, path, {**(query or {}), "api-version": API_VERSION})
            used = self._token
            response = await self.exchange(
                call, url, lambda: token or self._token, body, more=HEADERS
            )
            if response.status != 401 or not again:
                break
            if used == self._token:
                self._renew_at = float("-inf")
        return response

    def check_address(self, url: str) -> str:
        """A token goes to an address that GitHub named, so that must be as safe as GitHub's."""
        if self._installation.api_url.startswith("https:") and not url.startswith("https:"):
            raise Unavailable("GitHub names a scale-set service without TLS, which is not used.")
        return url

    async def _prepare(self) -> None:
        if now() < self._renew_at:
            return
        earlier_failure = self._failure
        async with self._renewal:
            if now() < self._renew_at:
                return
            if self._failure and self._failure is not earlier_failure:
                raise self._failure.with_traceback(None)  # Those who waited do not each try.
            try:
                await self._renew()
            except GitHubError as error:
                self._failure = error
                raise

    async def _renew(self) -> None:
        base, token = self._installation.api_url.rstrip("/"), await self._registration_token()
        body = {"url": f"{web_url(base)}/{self._installation.target}", "runner_event": "register"}
        for waited in range(TRIES):
            await trio.sleep(waited)
            url = f"{base}/actions/runner-registration"
            response = await self.exchange(
                _CONNECT, url, lambda: token, body, metered=False, scheme="RemoteAuth"
            )
            if response.status not in (401, 403):
                break
        expect(_CONNECT, response, range(200, 300), _NO_SETS * (response.status == 404))
        connection = read(_CONNECT, response, _Connection.model_validate)
        self._url, self._token = self.check_address(connection.url), connection.token
        self._renew_at = max(_expiry(self._token) - RENEW_EARLY, now() + SHORTEST_LIFE)


def expect(call: Call, response: Response, statuses: Container[int], fix: str = "") -> Response:
    if response.status in statuses:
        return response
    ids = filter(None, map(response.headers.get, ("activityid", "x-github-request-id")))
    quoted = ", ".join(it[:80] for it in ids if it.isprintable())
    raise failure(call, response, f"{fix} {quoted and f'GitHub knows it as {quoted}.'}".strip())


def extended(url: str, path: str, query: Mapping[str, object]) -> str:
    """GitHub's addresses come with a path and a query of their own, which are kept."""
    parts = urlsplit(url)
    path = f"{parts.path.rstrip('/')}/{path}" if path else parts.path
    query = dict(parse_qsl(parts.query, keep_blank_values=True)) | dict(query)
    return parts._replace(path=path, query=urlencode(query)).geturl()


def _expiry(token: str) -> float:
    import jwt

    try:
        return float(jwt.decode(token, options={"verify_signature": False})["exp"])
    except (jwt.PyJWTError, KeyError, TypeError, ValueError):
        raise Unavailable(
            "The scale-set service's token has no expiry. Check the API URL."
        ) from None
