"""Edits to runners' environment variables, whose values nobody can read back."""

from collections.abc import Mapping
from typing import Any

from actors.model.fleet_file import STORED


def merged(patch: Mapping[str, Any], key: str, stored: Mapping[str, str]) -> Mapping[str, Any]:
    """A variable that is absent or blank keeps its value, and only null removes it."""
    if not isinstance(typed := patch.get(key), dict):
        return patch
    changed = {name: it for name, it in typed.items() if it not in ("", STORED)}
    whole = dict.fromkeys(typed, "") | dict(stored) | changed
    return {**patch, key: {name: it for name, it in whole.items() if it is not None}}
