"""Edits to API tokens."""

from actors.config.draft import Draft
from actors.model.errors import Conflict
from actors.model.snapshot import named
from actors.model.tokens import ApiToken, ApiTokenSpec, digest

MOST_TOKENS = 1000
IN_STATE_FOLDER = "admin"
RESERVED = ("controller", "agent")  # The audit log gives these names to the fleet itself.


def enrol(draft: Draft, secret: str) -> None:
    """Makes `secret` the state folder's token, in place of any earlier one."""
    old = named(draft.snapshot.api_tokens.values(), IN_STATE_FOLDER)
    if not old or (old.token_hash, old.role) != (digest(secret), "platform"):
        spec = ApiTokenSpec(name=IN_STATE_FOLDER, role="platform")
        _put(draft, old.id if old else draft.new_id("tok"), spec, secret)


def create(draft: Draft, spec: ApiTokenSpec, secret: str) -> ApiToken:
    tokens = draft.snapshot.api_tokens
    if len(tokens) >= MOST_TOKENS:
        raise Conflict(
            "limit", f"a controller holds at most {MOST_TOKENS} tokens; delete one first"
        )
    if named(tokens.values(), spec.name) or spec.name.lower() in RESERVED:
        raise Conflict("token.name_taken", f"the name {spec.name} is taken; choose another", "name")
    return _put(draft, draft.new_id("tok"), spec, secret)


def delete(draft: Draft, token: ApiToken) -> None:
    if token.name == IN_STATE_FOLDER:
        raise Conflict(
            "token.in_state_folder",
            "this token is the file admin-token in the controller's state folder; to replace it, "
            "delete the file and restart the controller",
        )
    draft.delete(token)
    draft.audit("token.delete", token.name)


def _put(draft: Draft, id: str, spec: ApiTokenSpec, secret: str) -> ApiToken:
    token = ApiToken(
        id=id,
        name=spec.name,
        role=spec.role,
        token_hash=digest(secret),
        created_at=draft.now,
        created_by=draft.by,
        expires_at=draft.now + spec.ttl if spec.ttl else None,
    )
    draft.put(token)
    draft.audit("token.create", token.name, role=token.role)
    return token
