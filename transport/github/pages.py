"""Pages that were read before, kept by ETag, and the links from one page to the next."""

import re
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from actors.model.ports.github import Unavailable

CAPACITY = 50_000  # Pages, plus the items on them.
_NEXT = re.compile(r'<([^<>]*)>\s*;\s*rel="?next\b')
_PORTS = {"http": 80, "https": 443}


@dataclass(slots=True, eq=False)
class Page:
    etag: str | None
    items: Sequence[Any]
    next: str | None
    # On a first page: the pages that followed it last time, and the result made of them all.
    whole: "tuple[list[Page], Any] | None" = None


class PageCache:
    """Forgets the pages that were used longest ago."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._pages: OrderedDict[Hashable, Page] = OrderedDict()
        self._room = capacity

    def get(self, key: Hashable) -> Page | None:
        if page := self._pages.get(key):
            self._pages.move_to_end(key)
        return page

    def put(self, key: Hashable, page: Page) -> None:
        self.drop(key)
        if page.etag:
            self._pages[key] = page
            self._room -= 1 + len(page.items)
        while self._room < 0:
            self.drop(next(iter(self._pages)))

    def drop(self, key: Hashable) -> None:
        if page := self._pages.pop(key, None):
            self._room += 1 + len(page.items)


def next_page(url: str, link: str | None) -> str | None:
    """The token goes with the request for the next page, so that must be on the same server."""
    if not link or not (found := _NEXT.search(link)):
        return None
    try:
        if _origin(following := urljoin(url, found[1])) == _origin(url):
            return following
    except ValueError:
        pass
    raise Unavailable(
        f"A listing from {urlsplit(url).netloc} goes on at another address, which is not followed. "
        "Set the API URL to the address that GitHub knows itself by."
    )


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme)
