"""An installation, without its credentials."""

from typing import Literal

from actors.model.installation import Installation
from actors.model.schema import Spec
from actors.model.snapshot import Snapshot
from actors.model.views import Board, InstallationStatus
from zoomies.api.views.common import Moment, name_order


class InstallationView(Spec):
    id: str
    name: str
    target: str
    api_url: str
    credential: Literal["token", "app"]
    app_id: int | None
    allow_public: bool
    hook_id: int | None
    pools: list[str]
    healthy: bool
    error: str
    """Why calls to GitHub fail, while they do."""
    missing: list[str]
    """Permissions that the credential lacks."""
    warnings: list[str]
    limited_until: Moment | None
    polled_at: Moment | None


def installation_view(it: Installation, snapshot: Snapshot, board: Board) -> InstallationView:
    status = board.installations.get(it.id, InstallationStatus())
    pools = (pool.name for pool in snapshot.visible_pools.values() if pool.installation == it.id)
    return InstallationView(
        id=it.id,
        name=it.name,
        target=it.target,
        api_url=it.api_url,
        credential="token" if it.token else "app",
        app_id=it.app_id,
        allow_public=it.allow_public,
        pools=sorted(pools, key=name_order),
        hook_id=it.hook_id,
        healthy=not (status.error or status.missing),
        error=status.error,
        missing=list(status.missing),
        warnings=list(status.warnings.values()),
        limited_until=status.limited_until,
        polled_at=status.polled_at,
    )
