"""The credentials that the stand-in accepts: a personal token, an App's JWT, and what that buys."""

import json
import secrets
from base64 import urlsafe_b64encode
from email.utils import formatdate
from functools import cache
from typing import TYPE_CHECKING

from actors.runtime import now
from zoomies.sim.github.records import Json, Scope
from zoomies.sim.github.refusal import Refusal

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

TOKEN_LIFE = 3600
LONGEST_JWT = 600
_WRITABLE = (
    "actions administration actions_variables organization_actions_variables "
    "organization_self_hosted_runners"
)


class Keys:
    def __init__(self) -> None:
        self.token = f"ghp_{secrets.token_hex(18)}"
        self.webhook_secret = secrets.token_hex(20)
        self.app_id = 1
        self.clock_ahead = 0.0  # How far GitHub's clock is ahead of the caller's.
        self.permissions = {"metadata": "read"} | dict.fromkeys(_WRITABLE.split(), "write")
        self.installed, self.suspended = True, False  # The App.
        self.manifests: dict[str, Json] = {}  # Those that wait to be converted, by code.
        self._passes: dict[tuple[str, str], tuple[Scope, float]] = {}  # By kind and token.
        self._minted: dict[str, float] = {}  # When each installation token expires.

    @property
    def private_key(self) -> str:
        """The App's, in PKCS #1 as GitHub hands it out."""
        from cryptography.hazmat.primitives import serialization as form

        pkcs1 = form.PrivateFormat.TraditionalOpenSSL
        return _app_key().private_bytes(form.Encoding.PEM, pkcs1, form.NoEncryption()).decode()

    def mint(self) -> tuple[str, float]:
        """An installation token, and when it expires by GitHub's clock."""
        self._minted = {token: end for token, end in self._minted.items() if end > now()}
        token = f"ghs_{secrets.token_hex(18)}"
        self._minted[token] = now() + TOKEN_LIFE
        return token, self._minted[token] + self.clock_ahead

    def issue_pass(self, kind: str, scope: Scope) -> tuple[str, float]:
        """A registration token, or the Actions service's admin token. Both look like a JWT."""
        self._passes = {key: it for key, it in self._passes.items() if it[1] > now()}
        expiry = now() + TOKEN_LIFE + self.clock_ahead
        parts = {"alg": "RS256"}, {"exp": int(expiry)}, secrets.token_hex(16)
        token = ".".join(
            urlsafe_b64encode(json.dumps(it).encode()).decode().rstrip("=") for it in parts
        )
        self._passes[kind, token] = scope, now() + TOKEN_LIFE
        return token, expiry

    def check_pass(self, kind: str, token: str) -> Scope:
        scope, until = self._passes.get((kind, token), (None, 0.0))
        if not scope or now() >= until:
            raise self._unauthorised("Bad credentials")
        return scope

    def check_permission(self, endpoint: str) -> None:
        if needed := _permission_for(endpoint):
            held = self.permissions.get(needed)
            if held != "write" and not (held and endpoint.startswith("GET")):
                raise Refusal(403, "Resource not accessible by integration")

    def revoke_installation_tokens(self) -> None:
        self._minted.clear()

    def check_token(self, bearer: str) -> None:
        if bearer == self.token:
            return
        if not (self.installed and bearer in self._minted and now() < self._minted[bearer]):
            raise self._unauthorised("Bad credentials")
        if self.suspended:
            raise Refusal(403, "This installation has been suspended")

    def check_jwt(self, bearer: str) -> None:
        import jwt

        try:
            claims = jwt.decode(
                bearer,
                jwt.Key.load(_app_key().public_key(), "RS256"),
                ["RS256"],
                # PyJWT would judge the times by the wall clock.
                {"require": ["iat", "exp", "iss"], "verify_exp": False, "verify_iat": False},
            )
        except jwt.PyJWTError:
            raise self._unauthorised("A JSON web token could not be decoded") from None
        moment = now() + self.clock_ahead
        if str(claims["iss"]) != str(self.app_id):
            raise self._unauthorised("The JSON web token is for another App")
        if not claims["iat"] <= moment < claims["exp"] <= moment + LONGEST_JWT:
            raise self._unauthorised("The 'iat' or 'exp' claim is out of range")

    def _unauthorised(self, message: str) -> Refusal:
        return Refusal(401, message, {"date": formatdate(now() + self.clock_ahead, usegmt=True)})


@cache
def _permission_for(endpoint: str) -> str | None:
    organisation = " /orgs/" in endpoint
    if "/actions/runner" in endpoint:
        return "organization_self_hosted_runners" if organisation else "administration"
    if "/actions/variables" in endpoint:
        return "organization_actions_variables" if organisation else "actions_variables"
    return "actions" if "/actions/" in endpoint else None


@cache
def _app_key() -> "RSAPrivateKey":
    """Making a key is slow, so one serves the whole process."""
    from cryptography.hazmat.primitives.asymmetric import rsa

    return rsa.generate_private_key(65537, 2048)
