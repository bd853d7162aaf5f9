"""/me, /users and /tokens"""

from fastapi import APIRouter

from actors.model.accounts import UserEdit, UserSpec
from actors.model.tokens import ApiTokenSpec
from zoomies.api.operations import accounts
from zoomies.api.routes.parameters import Asker, Fields, Name, takes
from zoomies.api.views.accounts import CallerView, NewToken, TokenView, UserView
from zoomies.api.views.common import Items

router = APIRouter(tags=["users and tokens"])


@router.get("/me")
async def who_am_i(caller: Asker) -> CallerView:
    return accounts.me(caller)


@router.get("/users")
async def list_users(caller: Asker) -> Items[UserView]:
    return Items[UserView](items=accounts.users(caller))


@router.post("/users", status_code=201, openapi_extra=takes(UserSpec))
async def create_user(caller: Asker, fields: Fields) -> UserView:
    return await accounts.create_user(caller, fields)


@router.patch("/users/{id}", openapi_extra=takes(UserEdit))
async def edit_user(caller: Asker, id: Name, fields: Fields) -> UserView:
    return await accounts.edit_user(caller, id, fields)


@router.delete("/users/{id}", status_code=204)
async def delete_user(caller: Asker, id: Name) -> None:
    await accounts.delete_user(caller, id)


@router.get("/tokens")
async def list_tokens(caller: Asker) -> Items[TokenView]:
    return Items[TokenView](items=accounts.tokens(caller))


@router.post("/tokens", status_code=201, openapi_extra=takes(ApiTokenSpec))
async def create_token(caller: Asker, fields: Fields) -> NewToken:
    return await accounts.create_token(caller, fields)


@router.delete("/tokens/{id}", status_code=204)
async def delete_token(caller: Asker, id: Name) -> None:
    await accounts.delete_token(caller, id)
