"""One request for a page, and the two ways to answer it: with a page, or with "done"."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import nullcontext
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from actors.model.accounts import Role
from actors.model.errors import Invalid, Refused
from actors.runtime import Unanswered, now
from zoomies.api.browser import Visit
from zoomies.api.caller import Caller
from zoomies.api.errors import ErrorReply, reply_to
from zoomies.api.views.common import Page
from zoomies.web.glance import glance
from zoomies.web.templating import templates
from zoomies.web.turns import in_turn

T = TypeVar("T")
S = TypeVar("S", bound=str)
MOST_FIELDS = 500
LAST_PAGE = 1_000_000


class Ask:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.visit: Visit = request.state.visit
        self.fields: dict[str, str] = {}  # Of a form. Where a name repeats, the last one counts.

    @property
    def caller(self) -> Caller:
        assert self.visit.caller  # The front door lets nobody else this far.
        return self.visit.caller

    @property
    def id(self) -> str:
        return unquote(self.request.path_params["id"])

    @property
    def origin(self) -> str:
        """The controller, as this browser reached it."""
        headers = self.request.headers
        host = headers.get("x-forwarded-host") or headers.get("host")
        return f"{'https' if self.visit.https else 'http'}://{host}"

    @property
    def intent(self) -> str:
        """What the form's button asks for. Empty while the form is only being opened."""
        return self.fields.get("_do", "save") if self.request.method == "POST" else ""

    @property
    def saving(self) -> bool:
        return self.intent in ("save", "confirm")

    @property
    def confirmed(self) -> bool:
        return self.intent == "confirm"

    def query(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def choice(self, name: str, choices: Collection[S]) -> S | None:
        return next((it for it in choices if it == self.query(name)), None)

    def offset(self, size: int) -> int:
        page = self.query("page")
        number = int(page) if page.isdecimal() and len(page) < 10 else 1
        return (min(max(number, 1), LAST_PAGE) - 1) * size

    def link(self, **changes: object) -> str:
        """This page with other values in its query. Any change starts from the first page."""
        query = {**self.request.query_params, "page": None, **changes}
        return f"{self.request.url.path}?{urlencode({key: it for key, it in query.items() if it})}"

    def page(self, template: str, status: int = 200, /, **context: Any) -> Response:
        caller, form = self.visit.caller, context.get("form")
        if self.saving and form and form.wrong:
            status = 422
        html = (
            templates()
            .get_template(f"{template}.html")
            .render(
                ask=self,
                may=lambda role: bool(caller and caller.may(role)),
                fleet=glance(caller) if caller else None,
                path=self.request.url.path,
                now=now(),
                **context,
            )
        )
        return HTMLResponse(html, status)

    def done(self, notice: str = "", to: str = "") -> Response:
        """With no `to`, the browser stays where it is and draws that page again."""
        if "x-scripted" not in self.request.headers:
            return RedirectResponse(to or "/", 303)
        return Response(None, 204, {"x-notice": quote(notice), "x-location": quote(to)})

    def refusal(self, failure: Refused | Unanswered) -> Response:
        status, body = reply_to(failure)
        message = ErrorReply.model_validate_json(body).error.message
        return self.page("refusal", status, status=status, message=message)

    async def read(self) -> None:
        body = (await self.request.body()).decode(errors="replace")
        try:
            self.fields = dict(parse_qsl(body, keep_blank_values=True, max_num_fields=MOST_FIELDS))
        except ValueError:
            raise Invalid(f"a form has at most {MOST_FIELDS} fields; reload the page") from None


def page_of(everything: list[T], size: int, offset: int) -> Page[T]:
    items = everything[offset : offset + size]
    return Page.model_construct(items=items, total=len(everything), limit=size, offset=offset)


Handler = Callable[[Ask], Awaitable[Response]]


class Routes(list[Route]):
    """A role named here spares someone a form that its operation would refuse anyway."""

    def page(self, path: str, role: Role = "viewer") -> Callable[[Handler], Handler]:
        return self._add(path, ["GET"], role)

    def form(self, path: str, role: Role | None) -> Callable[[Handler], Handler]:
        return self._add(path, ["GET", "POST"], role)

    def action(self, path: str, role: Role) -> Callable[[Handler], Handler]:
        return self._add(path, ["POST"], role)

    def _add(
        self, path: str, methods: list[str], role: Role | None
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            async def endpoint(request: Request) -> Response:
                ask = Ask(request)
                try:
                    if role:
                        ask.caller.require(role)
                    await ask.read()
                    async with in_turn() if "x-redraw" in request.headers else nullcontext():
                        return await handler(ask)
                except (Refused, Unanswered) as failure:
                    return ask.refusal(failure)

            self.append(Route(path, endpoint, methods=methods, name=role))
            return handler

        return register
