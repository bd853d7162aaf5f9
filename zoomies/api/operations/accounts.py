"""Operations on users and API tokens. Nobody grants, changes or removes a role above their own."""

from collections.abc import Mapping
from typing import Any

from actors.config import tokens as stored_tokens
from actors.config import users as stored_users
from actors.config.draft import Draft
from actors.model.accounts import User, UserEdit, UserSpec
from actors.model.schema import validate
from actors.model.snapshot import find
from actors.model.tokens import ApiTokenSpec, mint
from zoomies.api import passwords
from zoomies.api.caller import Caller, needs
from zoomies.api.views.accounts import (
    CallerView,
    NewToken,
    TokenView,
    UserView,
    token_view,
    user_view,
)


@needs("viewer")
def me(caller: Caller) -> CallerView:
    return CallerView(name=caller.name, role=caller.role)


@needs("admin")
def users(caller: Caller) -> list[UserView]:
    return sorted(map(user_view, caller.snapshot.users.values()), key=lambda it: it.name.lower())


@needs("admin")
async def create_user(caller: Caller, fields: Mapping[str, Any]) -> UserView:
    spec = validate(UserSpec, fields)
    caller.require(spec.role)
    hashed = await passwords.hashed(spec.password.get_secret_value())
    user = await caller.edit(lambda draft: stored_users.create(draft, spec.name, spec.role, hashed))
    return user_view(user)


@needs("admin")
async def edit_user(caller: Caller, name: str, fields: Mapping[str, Any]) -> UserView:
    edit = validate(UserEdit, fields)
    caller.require(edit.role or "viewer")
    hashed = await passwords.hashed(edit.password.get_secret_value()) if edit.password else None

    def make(draft: Draft) -> User:
        user = _within_reach(caller, draft, name)
        user = stored_users.set_role(draft, user, edit.role or user.role)
        return stored_users.set_password(draft, user, hashed) if hashed else user

    return user_view(await caller.edit(make))


@needs("admin")
async def delete_user(caller: Caller, name: str) -> None:
    await caller.edit(lambda draft: stored_users.delete(draft, _within_reach(caller, draft, name)))


def _within_reach(caller: Caller, draft: Draft, name: str) -> User:
    user = find("user", draft.snapshot.users, name)
    caller.require(user.role)
    return user


@needs("admin")
def tokens(caller: Caller) -> list[TokenView]:
    found = caller.snapshot.api_tokens.values()
    return sorted(map(token_view, found), key=lambda it: it.name.lower())


@needs("admin")
async def create_token(caller: Caller, fields: Mapping[str, Any]) -> NewToken:
    spec, secret = validate(ApiTokenSpec, fields), mint("zoo")
    caller.require(spec.role)
    token = await caller.edit(lambda draft: stored_tokens.create(draft, spec, secret))
    return NewToken(**dict(token_view(token)), token=secret)


@needs("admin")
async def delete_token(caller: Caller, name: str) -> None:
    def make(draft: Draft) -> None:
        token = find("token", draft.snapshot.api_tokens, name)
        caller.require(token.role)
        stored_tokens.delete(draft, token)

    await caller.edit(make)
