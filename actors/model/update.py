"""Releases, and what is known of bringing an agent from one to another."""

import re
from typing import Annotated, Literal

from pydantic import Field

from actors.model.schema import Spec

Means = Literal["helper", "no_helper", "not_linux", "no_systemd", "container"]
Short = Annotated[str, Field(max_length=64)]


def release_of(version: str) -> tuple[int, ...] | None:
    """What releases are ordered by. None for any other build, such as 1.2.dev3 or 1.2+local."""
    if not re.fullmatch(r"\d{1,9}(\.\d{1,9})*", version, re.ASCII):
        return None
    return tuple(int(it) for it in re.sub(r"(\.0+)+$", "", version).split("."))


def is_behind(version: str, other: str) -> bool:
    ours, theirs = release_of(version), release_of(other)
    return bool(ours and theirs and ours < theirs)


class Updater(Spec):
    """What an agent says about updating itself."""

    means: Means = "no_helper"
    failed: Short = ""
    """The last attempt, if its helper gave up on it."""
    error: Annotated[str, Field(max_length=1000)] = ""


class Attempt(Spec):
    id: Short
    version: Short
    asked_at: float
    state: Literal["asked", "done", "failed"] = "asked"
    error: str = ""
    """The helper's own sentence. Empty if nothing answered."""
