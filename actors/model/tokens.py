"""Credentials that the controller hands out. Only their hashes are kept."""

import hashlib
import secrets
from typing import Annotated, Literal

from pydantic import Field

from actors.model.accounts import Handle, Role
from actors.model.schema import Count, Labels, Spec
from actors.model.settings import Interval


def mint(prefix: Literal["zoo", "zoojoin", "zooagent"]) -> str:
    return f"{prefix}_{secrets.token_hex(20)}"


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class ApiTokenSpec(Spec):
    name: Handle
    role: Role = "viewer"
    ttl: Interval | None = None
    """How long it works. Null is until it is deleted."""


class ApiToken(Spec):
    id: str
    name: str
    role: Role = "viewer"
    token_hash: str
    created_at: float
    created_by: str = "controller"
    expires_at: float | None = None


class JoinTokenSpec(Spec):
    ttl: Interval = 3600.0
    """How long it can be redeemed."""
    labels: Labels = {}
    """Labels for the host that redeems it."""
    capacity: Annotated[Count, Field(le=10_000)] = 0
    """The host's capacity. 0 lets the agent choose."""


class JoinToken(JoinTokenSpec):
    id: str
    token_hash: str
    expires_at: float
    used_by: str = ""
    """The host that redeemed it."""
