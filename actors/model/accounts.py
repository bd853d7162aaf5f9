"""People who sign in, and the roles that they and API tokens hold."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field, SecretStr

from actors.model.schema import Name, Spec

Role = Literal["viewer", "operator", "admin", "platform"]
ROLES: tuple[Role, ...] = get_args(Role)  # Each may do all that those before it may.
SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 256


def reaches(held: Role, needed: Role) -> bool:
    return ROLES.index(held) >= ROLES.index(needed)


def _plain(name: str) -> str:
    """Keeps one name from passing for another in the audit log."""
    if not (
        name.isascii() and name[0].isalnum() and all(c.isalnum() or c in "._@+-" for c in name)
    ):
        raise ValueError("must start with a letter or a digit, and hold only those and . _ @ + -")
    return name


def _long_enough(password: SecretStr) -> SecretStr:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise ValueError(f"must have {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")
    return password


Handle = Annotated[Name, AfterValidator(_plain)]
Password = Annotated[SecretStr, AfterValidator(_long_enough)]


class UserSpec(Spec):
    name: Handle
    password: Password
    role: Role = "viewer"


class UserEdit(Spec):
    password: Password | None = None
    """Setting it signs the account out everywhere."""
    role: Role | None = None


class User(Spec):
    id: str
    name: str
    role: Role
    password_hash: str = Field(repr=False)
    created_at: float


class Session(Spec):
    """A signed-in browser. Its id is the hash of its cookie."""

    id: str
    user_id: str
    expires_at: float
