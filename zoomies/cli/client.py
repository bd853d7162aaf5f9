"""How a command finds the controller and calls its API. A refusal is raised as `Refused`."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx

from actors.model.errors import Denied, Invalid, Refused
from transport.link.http import endpoint, refusal
from zoomies.state_folder import ADMIN_TOKEN, CONTROLLER_URL, default_state_dir

PAGE = 500
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Client:
    """Paths are relative to /api/v1, and keywords are the query. None is left out of that."""

    def __init__(self, url: str, http: httpx.Client) -> None:
        self.url = url
        self._http = http

    def get(self, path: str, **query: Any) -> Any:
        return self.call("GET", path, None, **query)

    def post(self, path: str, body: object = None, **query: Any) -> Any:
        return self.call("POST", path, body, **query)

    def patch(self, path: str, body: object, **query: Any) -> Any:
        return self.call("PATCH", path, body, **query)

    def delete(self, path: str, **query: Any) -> Any:
        return self.call("DELETE", path, None, **query)

    def items(self, path: str, most: int | None = None, **query: Any) -> list[Any]:
        """A whole listing, however many pages it has, or only its first `most` rows."""
        rows: dict[object, Any] = {}
        offset = 0
        while True:
            page = self.get(path, limit=min(most or PAGE, PAGE), offset=offset, **query)
            # A row that arrives between two pages pushes another onto both.
            rows |= {it.get("id", (offset, n)): it for n, it in enumerate(page["items"])}
            offset += len(page["items"])
            if not page["items"] or offset >= page.get("total", 0) or 0 < (most or 0) <= len(rows):
                return list(rows.values())[: most or None]

    def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        params = {key: value for key, value in query.items() if value is not None}
        try:
            reply = self._http.request(method, path, json=body, params=params)
        except (httpx.HTTPError, ssl.SSLError) as failure:
            raise Refused(
                "unreachable",
                f"cannot reach the controller at {self.url} ({str(failure) or 'no answer'}): "
                "check that `zoomies controller` is running, and that ZOOMIES_URL names it",
            ) from None
        except (UnicodeError, httpx.InvalidURL):
            raise Invalid("an argument is too long, or is not UTF-8 text") from None
        if reply.status_code == 204:
            return None
        if reply.is_success and reply.headers.get("content-type") == "application/json":
            return reply.json()
        refused = refusal(reply.status_code, reply.content)
        raise Invalid(refused.message) if refused.code == "invalid" else refused


def at(*steps: object) -> str:
    """A path in which each step stays one step, whatever a name holds."""
    if "" in steps:
        raise Invalid("a name cannot be empty")
    return "".join("/" + quote(os.fsencode(str(it)), safe="").replace(".", "%2E") for it in steps)


@contextmanager
def connect(to: tuple[str, str] | None = None) -> Iterator[Client]:
    """`to` is a URL and a token, in place of those that `locate` finds."""
    url, token = to or locate()
    address = endpoint(url, "/api/v1")
    try:
        http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"},
            verify=address.scheme == "https",  # Loading certificates is most of a short command.
            trust_env=address.host not in _LOOPBACK,
            timeout=httpx.Timeout(60, connect=5),
        )
    except (OSError, ValueError, ImportError, httpx.InvalidURL):
        raise Invalid("cannot use SSL_CERT_FILE or the proxy variables: check them") from None
    with http:
        yield Client(url, http)


def locate() -> tuple[str, str]:
    """The URL and the token. The state folder's token goes only to that folder's controller."""
    folder = default_state_dir()
    own_url = _stored(CONTROLLER_URL)
    url = os.environ.get("ZOOMIES_URL", "").strip().rstrip("/") or own_url
    if not url:
        raise Refused(
            "no_controller",
            f"found no controller in {folder}: start one with `zoomies controller`, or name one "
            "with ZOOMIES_STATE_DIR, or with ZOOMIES_URL and ZOOMIES_TOKEN",
        )
    token = os.environ.get("ZOOMIES_TOKEN", "").strip()
    token = token or (_stored(ADMIN_TOKEN) if url == own_url else "")
    if not (token and token.isascii() and token.isprintable()):
        raise Denied(
            f"there is no token for {url}: set ZOOMIES_TOKEN to what is in {ADMIN_TOKEN}, "
            "in the controller's state folder"
        )
    return url, token


def _stored(name: str) -> str:
    try:
        return (default_state_dir() / name).read_text(errors="replace").strip()
    except OSError:
        return ""
