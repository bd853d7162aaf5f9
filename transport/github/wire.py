"""Carries requests to GitHub over HTTP, with the proxies and CAs that the environment names.

httpx scans its whole pool on each request, and slows badly past ten connections. So each call in
flight has a client to itself, and the clients share one SSL context.
"""

import json
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from http.cookiejar import CookieJar
from typing import Any

import httpx
import trio

from actors.model.errors import Invalid
from actors.model.ports.github import Unavailable
from transport.github.messages import Request, Response, Send

IN_FLIGHT = 100  # GitHub's limit on concurrent requests.
TIMEOUT = 30.0
_POOL = httpx.Limits(max_connections=4, keepalive_expiry=30)  # One for each GitHub host in use.
_CHECK = "Check the API URL, the network and HTTPS_PROXY; a private CA goes in SSL_CERT_FILE."


@asynccontextmanager
async def open_wire(patience: float = TIMEOUT) -> AsyncIterator[Send]:
    """One serves every installation. A call fails after `patience` seconds without its answer."""
    try:
        wire = _Wire(httpx.create_ssl_context(), patience)
    except OSError as error:
        raise Invalid(f"cannot load the CA certificates ({error}): check SSL_CERT_FILE") from None
    except (ValueError, ImportError, httpx.InvalidURL):  # Their text may hold a proxy's password.
        raise Invalid("HTTPS_PROXY, HTTP_PROXY and ALL_PROXY must be http(s) URLs") from None
    try:
        yield wire.send
    finally:
        with trio.CancelScope(shield=True):
            await wire.aclose()


class _NoCookies(CookieJar):
    """Installations share the clients, and must not share a session."""

    def extract_cookies(self, response: object, request: object) -> None:
        return


class _Wire:
    def __init__(self, context: ssl.SSLContext, patience: float) -> None:
        self._context = context
        self._patience = patience
        self._places = trio.Semaphore(IN_FLIGHT)
        self._clients: list[httpx.AsyncClient] = []
        self._idle = [self._new_client()]  # A stack: the last one used has a warm connection.

    async def send(self, request: Request) -> Response:
        patience = self._patience + request.held
        async with nullcontext() if request.held else self._places:
            client = self._idle.pop() if self._idle else self._new_client()
            try:
                with trio.fail_after(patience):
                    reply = await client.send(_encoded(request))
            except trio.TooSlowError:
                cause = f"no answer within {patience:g} s"
            except httpx.LocalProtocolError:  # Its text quotes the header, which may be a token.
                cause = "the request is not valid HTTP"
            except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
                cause = str(error).rstrip(".") or type(error).__name__
            else:
                return Response(reply.status_code, dict(reply.headers.items()), _decoded(reply))
            finally:
                self._idle.append(client)
        raise Unavailable(f"Cannot reach {request.url.split('/')[2]}: {cause}. {_CHECK}")

    async def aclose(self) -> None:
        for client in self._clients:
            await client.aclose()

    def _new_client(self) -> httpx.AsyncClient:
        client = httpx.AsyncClient(
            verify=self._context,
            cookies=_NoCookies(),
            timeout=None,  # One deadline covers the whole call, so a trickle cannot outlast it.
            limits=_POOL,
            follow_redirects=True,  # httpx drops Authorization on the way to another origin.
            max_redirects=5,
        )
        self._clients.append(client)
        return client


def _encoded(request: Request) -> httpx.Request:
    headers = {"accept-encoding": "gzip", **request.headers}
    return httpx.Request(request.method, request.url, headers=headers, json=request.body)


def _decoded(reply: httpx.Response) -> Any:
    try:
        return json.loads(reply.content)
    except (ValueError, RecursionError):
        return None
