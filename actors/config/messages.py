"""What the config actor is told."""

from collections.abc import Callable
from typing import Any

from actors.config.draft import Draft
from actors.runtime import Reply, message


@message
class Edit:
    """Runs `make` on a draft. The reply is its result, once that is committed, or its refusal."""

    make: Callable[[Draft], Any]
    by: str = "controller"
    reply: Reply[Any] | None = None
