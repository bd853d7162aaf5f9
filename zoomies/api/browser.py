"""What keeps a browser safe: the session's cookie, the check on forged requests, the headers."""

import hmac
from dataclasses import dataclass
from urllib.parse import parse_qsl

from starlette.requests import cookie_parser
from starlette.types import Message, Send

from actors.config.users import SESSION_LIFE
from actors.model.errors import Forbidden
from zoomies.api.caller import Caller
from zoomies.api.exchange import Exchange
from zoomies.api.reception import Reception

COOKIE = "zoomies_session"
CSRF_FIELD = "_csrf"
READS = ("GET", "HEAD")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    b"content-security-policy": POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}


@dataclass(frozen=True, slots=True, repr=False)
class Visit:
    """What a page is told of the browser that asks for it."""

    reception: Reception
    caller: Caller | None
    csrf: str  # Empty with no session.
    address: str
    https: bool

    def set_cookie(self, cookie: str) -> str:
        """The value of a `Set-Cookie` header. An empty cookie clears it."""
        life, secure = int(SESSION_LIFE) if cookie else 0, "; Secure" if self.https else ""
        return f"{COOKIE}={cookie}; Path=/; Max-Age={life}; HttpOnly; SameSite=Lax{secure}"


def visit_of(exchange: Exchange, reception: Reception) -> Visit:
    # HTTP/2 sends each cookie as a header of its own.
    sent = b";".join(value for name, value in exchange.scope["headers"] if name == b"cookie")
    cookie = cookie_parser(sent.decode("latin-1")).get(COOKIE, "")
    caller = reception.by_cookie(cookie)
    return Visit(
        reception,
        caller,
        _csrf_of(cookie) if caller else "",
        (exchange.scope.get("client") or ("",))[0],
        exchange.scope["scheme"] == "https" or exchange.header(b"x-forwarded-proto") == "https",
    )


def _csrf_of(cookie: str) -> str:
    return hmac.new(cookie.encode(), b"csrf", "sha256").hexdigest()


def refuse_other_sites(exchange: Exchange) -> None:
    """Browsers send Sec-Fetch-Site only over HTTPS and to loopback, and Origin with every POST."""
    site, origin = exchange.header(b"sec-fetch-site"), exchange.header(b"origin")
    hosts = (exchange.header(b"host"), exchange.header(b"x-forwarded-host"))
    own = site in ("same-origin", "none") if site else not origin or _host_of(origin) in hosts
    if not own:
        raise Forbidden(
            "this request came from another site; behind a proxy, pass the Host header on"
        )


def _host_of(origin: str) -> str | None:
    return origin.partition("://")[2] or None


def require_csrf(exchange: Exchange, visit: Visit, body: bytes) -> None:
    sent = exchange.header(b"x-csrf-token")
    sent = sent or dict(parse_qsl(body.decode("latin-1"))).get(CSRF_FIELD, "")
    if not hmac.compare_digest(sent.encode(), visit.csrf.encode()):
        raise Forbidden("this form is from an earlier sign-in; reload the page and try again")


def secured(send: Send) -> Send:
    """Adds each security header that the answer does not set itself."""

    async def send_secured(message: Message) -> None:
        if message["type"] == "http.response.start":
            own = list(message.get("headers", ()))
            names = {name.lower() for name, _ in own}
            message["headers"] = own + [it for it in _HEADERS.items() if it[0] not in names]
        await send(message)

    return send_secured
