"""Which permissions a credential lacks. An App's are listed by GitHub; a token's must be tried."""

from collections.abc import Awaitable, Callable, Collection

from actors.model.installation import Installation
from actors.model.ports.administration import Want
from actors.model.ports.github import Need, Repository
from transport.github.scopes import REPO, Scope, scope_of
from transport.github.session import Operation, Session

_LEVELS = {"read": 1, "write": 2, "admin": 3}
_HIDDEN = (403, 404)  # GitHub hides what a credential may not see.


def permission_for(want: Want, scope: Scope) -> tuple[str, str]:
    match want:
        case "runners":
            return scope.runners, "write"
        case "variables":
            return scope.variables, "write"
        case _:
            return "actions", "write" if want == "reruns" else "read"


def lacking(granted: dict[str, str], wants: Collection[Want], scope: Scope) -> list[str]:
    needed = (permission_for(it, scope) for it in wants)
    return [
        f"{name}: {level}"
        for name, level in needed
        if _LEVELS.get(granted.get(name, ""), 0) < _LEVELS[level]
    ]


async def lacking_in_token(
    installation: Installation,
    session: Session,
    repositories: Callable[[], Awaitable[list[Repository]]],
    wants: Collection[Want],
    thorough: bool,
) -> list[str]:
    """Whether a fine-grained token may re-run jobs or write variables shows only when it does."""
    scope, path = scope_of(installation)

    async def refused(operation: Operation, path: str, statuses: tuple[int, ...]) -> bool:
        response = await session.call(operation, path, None, (200, 201, *_HIDDEN))
        return response.status in statuses

    listing = scope.on_runners(Need.STEER, "GET")
    listed = await session.call(
        listing, f"{path}/actions/runners?per_page=1", None, (200, *_HIDDEN)
    )
    if classic := listed.headers.get("x-oauth-scopes"):
        held = set(classic.replace(",", " ").split())
        return [it for it in dict.fromkeys((scope.classic, "repo")) if it not in held]
    found: dict[Want, bool] = {"runners": listed.status != 200}
    if thorough and not found["runners"]:
        minting = scope.on_runners(Need.STEER, "POST", "/registration-token")
        own = f"{path}/actions/runners/registration-token"
        found["runners"] = await refused(minting, own, (403,))
    if thorough and "variables" in wants:
        own = f"{path}/actions/variables?per_page=1"
        found["variables"] = await refused(scope.on_variables("GET"), own, _HIDDEN)
    # Anyone may read a public repository's runs, so only a private one tells.
    if private := next((it for it in await repositories() if not it.public), None):
        runs = REPO.operation(Need.STEER, "GET", "/actions/runs", "actions: read")
        found["jobs"] = await refused(
            runs, f"/repos/{private.name}/actions/runs?per_page=1", _HIDDEN
        )
    return [": ".join(permission_for(it, scope)) for it in wants if found.get(it)]
