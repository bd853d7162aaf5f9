"""Edits to API tokens."""

from actors.config.draft import Draft
from actors.model.snapshot import named
from actors.model.tokens import ApiToken, digest


def enrol(draft: Draft, name: str, secret: str) -> None:
    """Makes `secret` the API token called `name`, in place of any earlier one."""
    old = named(draft.snapshot.api_tokens.values(), name)
    if not old or old.token_hash != digest(secret):
        id = old.id if old else draft.new_id("tok")
        draft.put(ApiToken(id=id, name=name, token_hash=digest(secret), created_at=draft.now))
        draft.audit("token.create", name)
