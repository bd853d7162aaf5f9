"""How an agent reaches its controller, and how a refusal or a failure there is worded."""

import json
import ssl
from functools import cache

import httpx

from actors.model.errors import Invalid, Refused

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def endpoint(url: str, path: str) -> httpx.URL:
    try:
        address = httpx.URL(url.rstrip("/") + path)
    except httpx.InvalidURL:
        address = httpx.URL()
    port = address.port or 0
    if address.scheme not in ("http", "https") or not address.host or not 0 <= port < 65536:
        raise Invalid(f"{url!r} is not a controller's address: write it like https://HOST:8080")
    return address


@cache
def _system_trust() -> ssl.SSLContext:
    """Loading certificates is slow, and one process may hold a thousand clients."""
    return httpx.create_ssl_context()


def new_client(address: httpx.URL, tls: ssl.SSLContext | None, wait: float) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        verify=tls or _system_trust(),
        timeout=httpx.Timeout(wait, connect=5.0),
        limits=httpx.Limits(keepalive_expiry=60.0),
        trust_env=address.host not in _LOOPBACK,  # A proxy's loopback is not this machine's.
    )


async def post(
    client: httpx.AsyncClient, address: httpx.URL, headers: dict[str, str], body: bytes, most: int
) -> tuple[int, bytes]:
    """The status and the body. It stops reading once that is longer than `most`."""
    try:
        request = httpx.Request("POST", address, headers=headers, content=body)
        response = await client.send(request, stream=True)
        try:
            content = bytearray()
            async for chunk in response.aiter_raw():
                content += chunk
                if len(content) > most:
                    break
        finally:
            await response.aclose()
    except (httpx.HTTPError, ssl.SSLError) as failure:
        raise Refused(
            "timeout" if isinstance(failure, httpx.TimeoutException) else "unreachable",
            f"cannot reach the controller at {address.scheme}://{address.netloc.decode()} "
            f"({_cause(failure) or type(failure).__name__}): check the address, that the "
            "controller is running, and that it listens where this machine can reach it",
        ) from None
    return response.status_code, bytes(content)


def _cause(failure: BaseException) -> str:
    """A failed handshake arrives with no words of its own, wrapped round the one that has them."""
    inner = failure.__cause__
    return str(failure) or (_cause(inner) if inner else "")


def refusal(status: int, body: bytes) -> Refused:
    """What the API said, or else that something other than the API answered."""
    try:
        error = json.loads(body)["error"]
        return Refused(str(error["code"]), str(error["message"]), error.get("field"))
    except (ValueError, TypeError, KeyError, RecursionError):
        return Refused(
            "unexpected_reply",
            f"the answer (HTTP {status}) is not a Zoomies controller's: "
            "check the address, and any proxy in between",
        )
