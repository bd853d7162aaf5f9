"""Lists and tables as they are typed on a command line or in an environment variable."""

import json
from collections.abc import Iterable

from actors.model.errors import Invalid


def words(texts: Iterable[str]) -> list[str]:
    """Reads `a,b`."""
    return [word.strip() for text in texts for word in text.split(",") if word.strip()]


def pairs(texts: Iterable[str], place: str) -> dict[str, str]:
    """Reads `a=1,b=2`, or a JSON object where a value has a comma of its own."""
    table: dict[str, str] = {}
    for text in texts:
        try:
            if text.lstrip().startswith("{"):
                table |= json.loads(text)
            else:
                table |= dict(word.split("=", 1) for word in words([text]))
        except (ValueError, RecursionError):
            # The text is not repeated, because it may hold a secret.
            fix = """write it like a=1,b=2, or like '{"a": "1,2"}' if a value has a comma"""
            raise Invalid(fix, place) from None
    return table


def as_patch(variables: dict[str, str]) -> dict[str, str | None] | None:
    """`NAME=` removes one environment variable, and an empty table all of them."""
    return {name: value if value != "" else None for name, value in variables.items()} or None
