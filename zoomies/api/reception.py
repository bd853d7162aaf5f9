"""Turns a token or a cookie into a `Caller`, and a password or the first link into a session."""

import secrets
from collections.abc import Mapping
from functools import partial
from hmac import compare_digest
from typing import Any

from pydantic import SecretStr

from actors.config import users
from actors.config.draft import Draft
from actors.fleet import Fleet
from actors.model.accounts import Password, User, UserSpec
from actors.model.errors import Denied, Forbidden, Invalid
from actors.model.schema import Spec, validate
from actors.model.snapshot import named
from actors.model.tokens import digest
from actors.runtime import now
from zoomies.api import passwords
from zoomies.api.attempts import Attempts
from zoomies.api.caller import Caller
from zoomies.store.listings import Listings

WELCOME_PATH = "/welcome"


class _PasswordChange(Spec):
    current_password: SecretStr
    password: Password


class Reception:
    def __init__(self, fleet: Fleet, listings: Listings) -> None:
        self._fleet = fleet
        self._listings = listings
        self._attempts = Attempts()
        self._invitation = secrets.token_urlsafe(24)  # In memory only: each start makes another.

    def by_token(self, secret: str) -> Caller | None:
        if not (token := self._fleet.snapshot.api_tokens_by_hash.get(digest(secret))):
            return None
        caller = Caller(self._fleet, self._listings, token.name, token.role, token)
        return caller if caller.stands else None

    def by_cookie(self, cookie: str) -> Caller | None:
        snapshot = self._fleet.snapshot
        if not (session := snapshot.sessions.get(digest(cookie))):
            return None
        user = snapshot.users[session.user_id]
        caller = Caller(self._fleet, self._listings, _audited(user.name), user.role, session)
        return caller if caller.stands else None

    @property
    def has_accounts(self) -> bool:
        return bool(self._fleet.snapshot.users)

    def first_link(self, url: str) -> str | None:
        """The link that creates the first account, while there is none."""
        return None if self.has_accounts else f"{url}{WELCOME_PATH}?token={self._invitation}"

    def invites(self, token: str) -> bool:
        return not self.has_accounts and compare_digest(digest(token), digest(self._invitation))

    async def create_first(self, token: str, name: str, password: str, address: str) -> str:
        """Makes the first account, with the platform role, and returns its session's cookie."""
        self._check_invitation(token)
        spec = validate(UserSpec, {"name": name, "password": password})
        password_hash, cookie = await passwords.hashed(password), secrets.token_urlsafe(32)

        def make(draft: Draft) -> None:
            self._check_invitation("" if draft.snapshot.users else token)
            user = users.create(draft, spec.name, "platform", password_hash)
            users.sign_in(draft, user, digest(cookie), address)

        await self._fleet.edit(make, by=_audited(spec.name))
        return cookie

    async def sign_in(self, name: str, password: str, address: str) -> str:
        """Returns the new session's cookie."""
        if not (user := await self._proven(name.strip(), password, address)):
            raise Denied("the name or the password is wrong")
        cookie = secrets.token_urlsafe(32)
        make = partial(users.sign_in, user=user, cookie_hash=digest(cookie), address=address)
        await self._fleet.edit(make, by=_audited(user.name))
        return cookie

    async def sign_out(self, caller: Caller) -> None:
        await self._fleet.edit(lambda it: users.sign_out(it, caller.credential.id), caller.name)

    async def change_password(
        self, caller: Caller, fields: Mapping[str, Any], address: str
    ) -> None:
        """Of the caller's own account. Its other sessions end."""
        if not (user := caller.user):
            raise Forbidden("an API token has no password; sign in to change yours")
        change = validate(_PasswordChange, fields)
        if not await self._proven(user.name, change.current_password.get_secret_value(), address):
            raise Invalid("is wrong", "current_password")
        password_hash = await passwords.hashed(change.password.get_secret_value())

        def make(draft: Draft) -> None:
            if caller.credential.id not in draft.snapshot.sessions:
                raise Denied("this session has ended; sign in again")
            current = draft.snapshot.users[user.id]
            users.set_password(draft, current, password_hash, keep=caller.credential.id)

        await self._fleet.edit(make, by=caller.name)

    async def _proven(self, name: str, password: str, address: str) -> User | None:
        key = digest(name.lower())
        self._attempts.begin(key, address, now())
        user = named(self._fleet.snapshot.users.values(), name)
        if not await passwords.matches(user.password_hash if user else None, password):
            return None
        self._attempts.succeeded(key, address)
        return user

    def _check_invitation(self, token: str) -> None:
        if not self.invites(token):
            raise Denied(
                "this link is spent or out of date: sign in, or use the link that the controller "
                "printed when it last started"
            )


def _audited(name: str) -> str:
    return f"@{name}"
