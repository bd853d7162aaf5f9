"""From a request's method and URL to the endpoint that serves it, and a listing's pages."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from transport.github.messages import Request, Response
from zoomies.sim.github.hook import Hook
from zoomies.sim.github.keys import Keys
from zoomies.sim.github.organisation import Organisation
from zoomies.sim.github.records import Json, Repo, Scope
from zoomies.sim.github.refusal import Refusal

T = TypeVar("T")
Handler = Callable[["Asked"], Response]
NOT_MODIFIED = Response(304, {})


@dataclass(frozen=True, slots=True)
class Target:
    """What a method and URL mean. A poller repeats them, so this is worth keeping."""

    endpoint: str
    handler: Handler
    takes: Literal["token", "jwt", "its own"]  # Which credential.
    origin: str
    path: str
    params: Mapping[str, str]
    query: Mapping[str, str]
    repository: str | None  # OWNER/REPO, in lower case.


class Routes:
    def __init__(self) -> None:
        self._routes: list[tuple[str, re.Pattern[str], str, Handler]] = []

    @property
    def endpoints(self) -> list[str]:
        return [f"{method} {template}" for method, _, template, _ in self._routes]

    def add(self, method: str, *templates: str) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            for template in templates:
                pattern = re.sub(r"{(\w+_id)}", r"(?P<\1>[0-9]{1,19})", template)
                pattern = re.sub(r"{([a-z]+)}", r"(?P<\1>[^/]+)", pattern)
                self._routes.append(
                    (method, re.compile(f"(?:/api/v3)?{pattern}"), template, handler)
                )
            return handler

        return add

    def find(self, method: str, url: str) -> Target | None:
        parts = urlsplit(url)
        for its_method, pattern, template, handler in self._routes:
            if its_method == method and (found := pattern.fullmatch(parts.path)):
                params = {name: unquote(value) for name, value in found.groupdict().items()}
                return Target(
                    f"{method} {template}",
                    handler,
                    _credential(template),
                    f"{parts.scheme}://{parts.netloc}",
                    parts.path,
                    params,
                    dict(parse_qsl(parts.query)),
                    f"{params['owner']}/{params['repo']}".lower() if "repo" in params else None,
                )
        return None


def _credential(template: str) -> Literal["token", "jwt", "its own"]:
    if template.startswith(("/app-manifests/", "/actions/")):
        return "its own"
    return "jwt" if template.startswith("/app/") or template.endswith("/installation") else "token"


@dataclass(slots=True)
class Asked:
    """One request, with what its endpoint needs to answer it."""

    org: Organisation
    keys: Keys
    hook: Hook
    request: Request
    target: Target

    @property
    def repo(self) -> Repo:
        name = self.target.repository
        assert name
        if repo := self.org.repositories.get(name):
            return repo
        owner, repository = self.target.params["owner"], self.target.params["repo"]
        found(owner.lower() == self.org.name.lower())
        return self.org.repository(repository)

    @property
    def scope(self) -> Scope:
        if self.target.repository:
            return self.repo.scope
        found(self.target.params["org"].lower() == self.org.name.lower())
        return self.org.scope

    def field(self, name: str, kind: type[T]) -> T:
        body = self.request.body
        if not isinstance(body, dict) or not isinstance(value := body.get(name), kind):
            raise Refusal(422, f"Invalid request: {name} is missing, or of the wrong type.")
        return value

    def shown(self, version: object, body: Callable[[], Any]) -> Response:
        """The body is made only if the caller does not have this version of it."""
        etag = f'W/"{version}"'
        if self.request.headers.get("if-none-match") == etag:
            return NOT_MODIFIED
        return Response(200, {"etag": etag}, body())

    def listing(
        self,
        version: object,
        key: str | None,
        items: Callable[[], Sequence[T]],
        show: Callable[[T], Json],
        most: int | None = None,
    ) -> Response:
        """One page: a bare array if there is no `key`. Paging stops after `most` items."""
        etag = f'W/"{version}"'
        if self.request.headers.get("if-none-match") == etag:
            return NOT_MODIFIED
        everything, page, headers = items(), self.page(), {"etag": etag}
        reachable = everything[:most]
        if page.stop < len(reachable):
            query = urlencode({**self.target.query, "page": self._number("page", 1) + 1})
            headers["link"] = f'<{self.target.origin}{self.target.path}?{query}>; rel="next"'
        shown = [show(item) for item in reachable[page]]
        return Response(
            200, headers, {"total_count": len(everything), key: shown} if key else shown
        )

    def page(self) -> slice:
        size, number = min(self._number("per_page", 30), 100), self._number("page", 1)
        return slice((number - 1) * size, number * size)

    def _number(self, name: str, default: int) -> int:
        text = self.target.query.get(name, "")
        return (int(text) if text.isdecimal() and len(text) < 10 else 0) or default


def found(thing: T | None) -> T:
    if not thing:
        raise Refusal(404, "Not Found")
    return thing
