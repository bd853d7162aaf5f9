"""The question that comes before something that cannot be undone."""

from collections.abc import Awaitable, Callable

from starlette.responses import Response

from actors.model.errors import Conflict
from zoomies.web.ask import Ask


async def confirm(
    ask: Ask,
    verb: str,
    name: str,
    warning: str,
    act: Callable[[], Awaitable[object]],
    notice: str,
    *,
    to: str = "",
    anyway: str = "",
) -> Response:
    """If the fleet stands against `act` and there is an `anyway`, that is asked as well."""
    obstacle = ""
    if ask.saving:
        try:
            await act()
            return ask.done(notice, to)
        except Conflict as refusal:
            obstacle = refusal.message
    words = {"verb": verb, "name": name, "warning": warning, "anyway": anyway}
    return ask.page("question", 409 if obstacle else 200, obstacle=obstacle, **words)
