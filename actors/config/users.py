"""Edits to accounts and their sessions. Passwords arrive here already hashed."""

from actors.config.draft import Draft
from actors.model.accounts import Role, Session, User
from actors.model.errors import Conflict, Denied
from actors.model.snapshot import named

MOST_USERS = 1000
MOST_SESSIONS = 20  # Of one account. The oldest gives way.
SESSION_LIFE = 7 * 86400.0


def create(draft: Draft, name: str, role: Role, password_hash: str) -> User:
    if len(draft.snapshot.users) >= MOST_USERS:
        raise Conflict("limit", f"a controller holds at most {MOST_USERS} users; delete one first")
    if twin := named(draft.snapshot.users.values(), name):
        raise Conflict("user.name_taken", f"there is already a user named {twin.name}", "name")
    id = draft.new_id("user")
    user = User(id=id, name=name, role=role, password_hash=password_hash, created_at=draft.now)
    draft.put(user)
    draft.audit("user.create", name, role=role)
    return user


def set_role(draft: Draft, user: User, role: Role) -> User:
    if role != user.role:
        draft.audit("user.edit", user.name, role=[user.role, role])
        draft.put(user := user.model_copy(update={"role": role}))
    return user


def set_password(draft: Draft, user: User, password_hash: str, keep: str = "") -> User:
    """Ends each of the account's sessions but the one with the id `keep`."""
    user = user.model_copy(update={"password_hash": password_hash})
    draft.replace([user], [it for it in _sessions_of(draft, user) if it.id != keep])
    draft.audit("user.password", user.name)
    return user


def delete(draft: Draft, user: User) -> None:
    if len(draft.snapshot.users) == 1:
        raise Conflict("user.last", f"{user.name} is the only user; create another one first")
    draft.delete(user, *_sessions_of(draft, user))
    draft.audit("user.delete", user.name)


def sign_in(draft: Draft, user: User, cookie_hash: str, address: str) -> None:
    """`user` is the account as it was when its password was checked."""
    current = draft.snapshot.users.get(user.id)
    if not current or current.password_hash != user.password_hash:
        raise Denied("the account has just been changed; sign in again")
    own = sorted(_sessions_of(draft, user), key=lambda it: -it.expires_at)
    expired = [it for it in draft.snapshot.sessions.values() if it.expires_at <= draft.now]
    session = Session(id=cookie_hash, user_id=user.id, expires_at=draft.now + SESSION_LIFE)
    draft.replace([session], [*own[MOST_SESSIONS - 1 :], *expired])
    draft.audit("user.sign_in", user.name, address=address)


def sign_out(draft: Draft, session_id: str) -> None:
    if session := draft.snapshot.sessions.get(session_id):
        draft.delete(session)
        draft.audit("user.sign_out", draft.snapshot.users[session.user_id].name)


def _sessions_of(draft: Draft, user: User) -> list[Session]:
    return [it for it in draft.snapshot.sessions.values() if it.user_id == user.id]
