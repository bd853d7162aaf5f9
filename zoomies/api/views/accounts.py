"""Users and API tokens, without their hashes."""

from actors.model.accounts import Role, User
from actors.model.schema import Spec
from actors.model.tokens import ApiToken
from zoomies.api.views.common import Moment


class CallerView(Spec):
    name: str
    role: Role


class UserView(Spec):
    id: str
    name: str
    role: Role
    created_at: Moment


class TokenView(Spec):
    id: str
    name: str
    role: Role
    created_at: Moment
    created_by: str
    expires_at: Moment | None


class NewToken(TokenView):
    token: str
    """Shown this once."""


def user_view(user: User) -> UserView:
    return UserView(**{key: getattr(user, key) for key in UserView.model_fields})


def token_view(token: ApiToken) -> TokenView:
    return TokenView(**{key: getattr(token, key) for key in TokenView.model_fields})
