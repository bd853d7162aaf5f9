"""Edits that carry a connection from its beginning to an installation."""

from collections.abc import Mapping
from typing import Any

from actors.config import installations
from actors.config.draft import Draft
from actors.model.connection import CONNECTION_LIFE, Connection, ConnectionSpec
from actors.model.errors import Conflict, Invalid, NotFound
from actors.model.installation import Installation
from actors.model.schema import patched, validate
from actors.model.snapshot import Snapshot
from actors.model.tokens import digest

MOST_OPEN = 100


def begin(draft: Draft, fields: Mapping[str, Any], state: str) -> Connection:
    spec = validate(ConnectionSpec, patched(ConnectionSpec, {}, fields))
    if spec.personal and "/" not in spec.target:
        raise Invalid("a person's runners belong to one repository; give OWNER/REPO", "target")
    installations.refuse_twin(draft.snapshot, spec.target)
    draft.delete(*(it for it in draft.snapshot.connections.values() if it.expires_at <= draft.now))
    if len(draft.snapshot.connections) >= MOST_OPEN:
        raise Conflict("limit", f"{MOST_OPEN} connections were begun within the hour; wait for it")
    url = spec.api_url or draft.snapshot.settings.github.api_base_url
    connection = Connection(
        **dict(spec) | {"api_url": url.rstrip("/")},
        id=digest(state),
        by=draft.by,
        expires_at=draft.now + CONNECTION_LIFE,
    )
    draft.put(connection)
    draft.audit("installation.connect", spec.target)
    return connection


def find(snapshot: Snapshot, state: str, now: float) -> Connection:
    connection = snapshot.connections.get(digest(state))
    if not connection or connection.expires_at <= now:
        raise NotFound(
            "this link is unknown, or over an hour old; run `zoomies installations connect` again"
        )
    return connection


def finish(
    draft: Draft, connection: Connection, credentials: Mapping[str, Any], install_url: str
) -> Installation:
    fields = connection.model_dump(include={"target", "api_url", "allow_public"})
    draft.put(connection.model_copy(update={"install_url": install_url}))
    return installations.add(draft, fields | dict(credentials))
