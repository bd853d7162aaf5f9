"""Who is asking, and what they may do. Roles are enforced here, for REST, pages and MCP alike.

Each operation names its role with `needs`. One that names none can read, and can act only for the
platform role, since only `needs` unlocks `Caller.fleet` for the others.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from actors.config.draft import Draft
from actors.fleet import Fleet
from actors.model.accounts import Role, Session, User, reaches
from actors.model.errors import Forbidden
from actors.model.settings import Setting
from actors.model.snapshot import Snapshot
from actors.model.tokens import ApiToken
from actors.model.views import Board
from actors.runtime import now
from zoomies.store.listings import Listings

T = TypeVar("T")
P = ParamSpec("P")
PLATFORM_SETTINGS = ("updates.mode",)


@dataclass(frozen=True, slots=True)
class Caller:
    _fleet: Fleet
    listings: Listings
    name: str  # As the audit log gives it: a token's name, or `@` and an account's.
    role: Role
    credential: ApiToken | Session
    _unlocked: bool = False

    @property
    def snapshot(self) -> Snapshot:
        return self._fleet.snapshot

    @property
    def board(self) -> Board:
        return self._fleet.board

    @property
    def fleet(self) -> Fleet:
        if not self._unlocked:
            self.require("platform")
        return self._fleet

    @property
    def user(self) -> User | None:
        """None for an API token."""
        if isinstance(self.credential, Session):
            return self.snapshot.users.get(self.credential.user_id)
        return None

    @property
    def stands(self) -> bool:
        """Whether the credential is good at this moment. A stream asks again as it runs."""
        it, snapshot = self.credential, self.snapshot
        kept = it.id in (snapshot.sessions if isinstance(it, Session) else snapshot.api_tokens)
        return kept and (it.expires_at is None or now() < it.expires_at)

    def may(self, role: Role) -> bool:
        return reaches(self.role, role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Forbidden(
                f"this needs the {role} role, and {self.name} has the {self.role} role; "
                f"ask someone with the {role} role"
            )

    async def edit(self, make: Callable[[Draft], T]) -> T:
        def checked(draft: Draft) -> T:
            result = make(draft)
            # By what changed, since the settings page and a fleet file both reach these.
            for it in draft.change.put + draft.change.delete:
                if isinstance(it, Setting) and it.id in PLATFORM_SETTINGS:
                    self.require("platform")
            return result

        return await self.fleet.edit(checked, by=self.name)


def needs(
    role: Role,
) -> Callable[[Callable[Concatenate[Caller, P], T]], Callable[Concatenate[Caller, P], T]]:
    """Gives an operation its role, which it then carries as `.role`."""

    def guard(operation: Callable[Concatenate[Caller, P], T]) -> Callable[..., T]:
        @wraps(operation)
        def guarded(caller: Caller, /, *args: P.args, **keywords: P.kwargs) -> T:
            caller.require(role)
            return operation(replace(caller, _unlocked=True), *args, **keywords)

        cast(Any, guarded).role = role
        return guarded

    return guard
