"""The ways in which a request is refused. Each message names the cause and the fix."""


class Refused(Exception):
    def __init__(self, code: str, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.field = field


class Invalid(Refused):
    """The input is wrong, whatever the state of the fleet."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__("invalid", f"{field}: {message}" if field else message, field)
        self.cause = message


class NotFound(Refused):
    def __init__(self, message: str) -> None:
        super().__init__("not_found", message)


class Conflict(Refused):
    """The input is well formed, and the state of the fleet stands against it."""


class Denied(Refused):
    """The caller's credential is missing, spent or wrong."""

    def __init__(self, message: str) -> None:
        super().__init__("unauthorized", message)


class Forbidden(Refused):
    """The caller is known, and may not do this."""

    def __init__(self, message: str) -> None:
        super().__init__("forbidden", message)
