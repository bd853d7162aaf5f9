"""An installation's authenticated calls: single ones, and conditional reads of every page."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from actors.model.ports.github import Call, GitHubError, Rejected, Unavailable
from transport.github.credentials import Credentials
from transport.github.exchange import Exchange, failure, read
from transport.github.messages import Response
from transport.github.pages import Page, PageCache, next_page

T = TypeVar("T")
R = TypeVar("R")
PER_PAGE = 100
MAX_PAGES = 1_000


@dataclass(frozen=True, slots=True)
class Operation:
    call: Call
    permission: str  # What an App or a fine-grained token needs.
    scope: str  # What a classic token needs.


@dataclass(frozen=True, slots=True)
class Reading(Generic[T, R]):
    """How a page's body becomes items, and the items of all pages a result."""

    items: Callable[[Any], Sequence[T]]
    result: Callable[[list[T]], R]
    enough: int = MAX_PAGES * PER_PAGE + 1


class Missing(Rejected):
    """A 404 for the thing that was read, as opposed to one on the way to a token."""


class Session:
    def __init__(self, base: str, exchange: Exchange, credentials: Credentials) -> None:
        self._base = base.rstrip("/")
        self._exchange = exchange
        self._credentials = credentials
        self._cache = PageCache()

    async def call(
        self, operation: Operation, path: str, body: Any, expected: Container[int]
    ) -> Response:
        response = await self._request(operation.call, self._base + path, body, None)
        if response.status not in expected:
            raise self._failure(operation, response)
        return response

    async def read(
        self, operation: Operation, path: str, reading: Reading[T, R], variant: object = None
    ) -> R:
        """While nothing changes, this returns the same object, which callers must leave as it is.

        `variant` is whatever the result depends on beside the reply.
        """
        first = page = await self._page(operation, self._base + path, reading, variant)
        rest: list[Page] = []
        count = len(first.items)
        while page.next and count < reading.enough:
            if len(rest) + 1 >= MAX_PAGES:
                raise Unavailable(f"{operation.call.endpoint} has more than {MAX_PAGES} pages.")
            rest.append(page := await self._page(operation, page.next, reading, variant))
            count += len(page.items)
        if first.whole is None or first.whole[0] != rest:
            first.whole = rest, reading.result([it for p in (first, *rest) for it in p.items])
        return cast("R", first.whole[1])

    async def _page(
        self, operation: Operation, url: str, reading: Reading[T, R], variant: object
    ) -> Page:
        known = self._cache.get(key := (url, variant))
        response = await self._request(operation.call, url, None, known.etag if known else None)
        if response.status == 304 and known:
            return known
        if response.status != 200:
            error = self._failure(operation, response)
            raise Missing(404, str(error)) if response.status == 404 else error
        items = read(operation.call, response, reading.items)
        page = Page(
            response.headers.get("etag"), items, next_page(url, response.headers.get("link"))
        )
        if isinstance(response.body, list) and len(response.body) == PER_PAGE and not page.next:
            page.etag = None  # It holds no total, so a 304 would hide a new page after it.
        self._cache.put(key, page)
        return page

    async def _request(self, call: Call, url: str, body: Any, etag: str | None) -> Response:
        credentials, used = self._credentials, ""

        def bearer() -> str:
            nonlocal used
            used = credentials.bearer()
            return used

        await credentials.prepare()
        response = await self._exchange(call, url, bearer, body, etag)
        if response.status == 401 and credentials.refused(used):
            await credentials.prepare()
            response = await self._exchange(call, url, bearer, body, etag)
        return response

    def _failure(self, operation: Operation, response: Response) -> GitHubError:
        fix = ""
        if response.status == 401:
            fix = self._credentials.fix
        elif response.status in (403, 404):  # GitHub hides what a credential may not see.
            fix = (
                f"Check the target and the API URL, and that the App or token has the permission "
                f"`{operation.permission}` there (a classic token needs `{operation.scope}`)."
            )
        return failure(operation.call, response, fix)
