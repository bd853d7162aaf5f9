"""A connection: an installation in the making, while someone creates its App on GitHub."""

from typing import Annotated

from pydantic import AfterValidator, Field

from actors.model.installation import ApiUrl, Target
from actors.model.schema import Spec

CONNECTION_LIFE = 3600.0  # GitHub's own limit on the flow.


def _reachable(url: str) -> str:
    host = url.partition("://")[2].lower()
    if host.partition("/")[0].partition(":")[0] == "localhost" or host.startswith(("127.", "[::1")):
        raise ValueError("is this machine's own, which GitHub cannot reach; leave it out instead")
    return url


class ConnectionSpec(Spec):
    target: Target
    """An organisation, or OWNER/REPO."""
    browser_url: Annotated[str, Field(pattern=r"^https?://[^\s@?#]+$", max_length=512)]
    """The controller's address in the browser that will create the App."""
    api_url: ApiUrl = ""
    """The base of the REST API. Empty takes github.api_base_url."""
    public_url: Annotated[ApiUrl, AfterValidator(_reachable)] = ""
    """The controller's address for GitHub's webhooks. Empty makes an App that sends none."""
    personal: bool = False
    """The repository's owner is a person, and not an organisation."""
    allow_public: bool = False
    """Serve the organisation's public repositories, and so strangers' pull requests."""
    reruns: bool = False
    """Let the App run jobs again, which rerun_lost_jobs needs."""
    routes: bool = True
    """Let the App write Actions variables, which routes need."""


class Connection(ConnectionSpec):
    id: str
    """The hash of its `state`, which only the browser and whoever began it know."""
    by: str
    expires_at: float
    install_url: str = ""
    """Set once the App exists."""
