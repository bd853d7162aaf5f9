"""How an installation proves who it is: a personal token, or an App's short-lived ones."""

from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import trio

from actors.model.errors import Invalid
from actors.model.installation import Installation
from actors.model.ports.github import Call, GitHubError, Need, Rejected
from actors.runtime import now
from transport.github import shapes
from transport.github.exchange import Exchange, failure, read
from transport.github.messages import Response

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

JWT_BACKDATED = 60
JWT_LIFE = 8 * 60  # GitHub allows ten minutes by its own clock.
TOKEN_LIFE = 3600.0
RENEW_EARLY = 300.0
RENEW_AGAIN = 30.0  # After an early renewal fails.

# Every other call waits for these, so they have the most urgent need.
_MINT = Call(Need.REGISTER, "POST /app/installations/{installation_id}/access_tokens", True)


class Credentials(Protocol):
    fix: str  # What to do when GitHub refuses them.

    async def prepare(self) -> None:
        """Makes `bearer` good to use, or raises `GitHubError`."""

    def bearer(self) -> str: ...

    def refused(self, bearer: str) -> bool:
        """Notes a 401, and says whether `prepare` can do better."""


def credentials_of(installation: Installation, scope: str, exchange: Exchange) -> Credentials:
    """`scope` is the template of the target's path."""
    if installation.token:
        return _Token(installation.token.get_secret_value())
    return AppCredentials(installation, scope, exchange)


def check_private_key(pem: str) -> None:
    """Raises `Invalid` unless the key can sign for an App."""
    _load_key(pem)


def _load_key(pem: str) -> "RSAPrivateKey":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise Invalid(
            "must be an RSA private key as PEM, with no passphrase: "
            "give the .pem file that the App's settings page generates",
            "private_key",
        )
    return key


class _Token:
    fix = "The token is wrong, expired or revoked: give the installation a new one."

    def __init__(self, token: str) -> None:
        self._token = token.strip()
        self._plain = bool(self._token) and self._token.isascii() and self._token.isprintable()

    async def prepare(self) -> None:
        if not self._plain:
            raise Rejected(
                401, "The token is not one line of ASCII: give the installation another."
            )

    def bearer(self) -> str:
        return self._token

    def refused(self, bearer: str) -> bool:
        return False


class AppCredentials:
    fix = "Check that the App is still installed, and is not suspended."

    def __init__(self, installation: Installation, scope: str, exchange: Exchange) -> None:
        self._installation = installation
        self._exchange = exchange
        self._base = installation.api_url.rstrip("/")
        self._find = Call(Need.REGISTER, f"GET {scope}/installation", False)
        self.id: int | None = None
        self._token = ""
        self._renew_at = self._expires_at = float("-inf")
        self._renewal = trio.Lock()
        self._failure: GitHubError | None = None

    async def prepare(self) -> None:
        if now() < (self._expires_at if self._renewal.locked() else self._renew_at):
            return
        earlier_failure = self._failure
        async with self._renewal:
            if now() < self._renew_at:
                return
            # Those who waited for a renewal share its failure, and do not each try in turn.
            if self._failure is earlier_failure:
                try:
                    await self._renew()
                    return
                except GitHubError as error:
                    self._failure = error
                    self._renew_at = min(now() + RENEW_AGAIN, self._expires_at)
            if self._failure and now() >= self._expires_at:
                raise self._failure.with_traceback(None)

    def bearer(self) -> str:
        return self._token

    def refused(self, bearer: str) -> bool:
        if bearer == self._token:
            self._renew_at = self._expires_at = float("-inf")
        return True

    async def permissions(self) -> dict[str, str]:
        """What the target has granted the App."""
        target = self._installation.target
        kind = "orgs" if self._installation.is_organisation else "repos"
        response = await self.as_app(self._find, f"/{kind}/{target}/installation", None, 200)
        found = read(self._find, response, shapes.AppInstallation.model_validate)
        if found.suspended_at:
            fix = f"Unsuspend it in the settings of {target} on GitHub."
            raise Rejected(403, f"The App's installation is suspended. {fix}")
        self.id = found.id
        return found.permissions

    async def as_app(self, call: Call, path: str, body: Any, expected: int) -> Response:
        response = await self._as_app(call, path, body)
        if response.status != expected:
            raise failure(call, response, self._fix(response))
        return response

    async def _renew(self) -> None:
        known = self.id is not None
        response = await self._mint()
        if response.status == 404 and known:  # An App that is installed again has a new id.
            self.id = None
            response = await self._mint()
        if response.status != 201:
            raise failure(_MINT, response, self._fix(response))
        minted = read(_MINT, response, shapes.AccessToken.model_validate)
        life = min(max(minted.expires_at.timestamp() - now(), 2 * RENEW_EARLY), TOKEN_LIFE)
        self._token, self._expires_at = minted.token, now() + life
        self._renew_at = self._expires_at - RENEW_EARLY

    async def _mint(self) -> Response:
        if self.id is None:
            await self.permissions()
        return await self._as_app(_MINT, f"/app/installations/{self.id}/access_tokens")

    async def _as_app(self, call: Call, path: str, body: Any = None) -> Response:
        return await self._exchange(call, self._base + path, self._jwt, body, metered=False)

    def _jwt(self) -> str:
        import jwt

        moment = int(now())
        claims = {"iat": moment - JWT_BACKDATED, "exp": moment + JWT_LIFE}
        key = jwt.Key.load(self._key, "RS256")
        return jwt.encode(claims | {"iss": str(self._installation.app_id)}, key, "RS256")

    @cached_property
    def _key(self) -> "RSAPrivateKey":
        assert self._installation.private_key
        try:
            return _load_key(self._installation.private_key.get_secret_value())
        except Invalid as error:
            raise Rejected(401, f"The App's key {error.cause}.") from None

    def _fix(self, response: Response) -> str:
        if response.status == 404:
            return f"Install the App on {self._installation.target}, and check the API URL."
        if response.status != 401:
            return self.fix
        if abs(skew := _skew(response)) >= JWT_BACKDATED:
            way = "ahead of" if skew > 0 else "behind"
            return f"This machine's clock is {abs(skew):.0f} s {way} GitHub's: set it right."
        return "Check the App's id, and that the private key is one of that App's."


def _skew(response: Response) -> float:
    try:
        return now() - parsedate_to_datetime(response.headers.get("date", "")).timestamp()
    except ValueError:
        return 0.0
