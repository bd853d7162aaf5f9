"""A refusal as HTTP: its status, and the one shape that every error has."""

from pydantic import BaseModel

from actors.model.errors import Conflict, Denied, Forbidden, Invalid, NotFound, Refused
from actors.runtime import Unanswered

STATUSES = {Invalid: 422, NotFound: 404, Conflict: 409, Denied: 401, Forbidden: 403}


class Turned(Refused):
    """Turned away by the HTTP server itself, before any operation saw it."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(code, message)
        self.status = status


class Error(BaseModel):
    code: str
    message: str
    field: str | None = None


class ErrorReply(BaseModel):
    error: Error


def reply_to(failure: Refused | Unanswered) -> tuple[int, bytes]:
    if isinstance(failure, Unanswered):
        failure = Turned(
            503,
            "unanswered",
            "the controller did not finish in time, so this may or may not have been done: "
            "try again, and see `zoomies problems` and the controller's log if it goes on",
        )
    status = failure.status if isinstance(failure, Turned) else STATUSES.get(type(failure), 400)
    error = Error(code=failure.code, message=failure.message, field=failure.field)
    return status, ErrorReply(error=error).model_dump_json().encode()
