"""An installation: one GitHub organisation or repository, and the credentials for it."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from actors.model.schema import Misfit, Spec

Secret = Annotated[SecretStr, Field(min_length=1, max_length=20_000)]


def _target(target: str) -> str:
    parts = target.split("/")
    plain = all(part.strip(".") and part.translate(_MARKS).isalnum() for part in parts)
    if len(parts) > 2 or not plain or not target.isascii():
        raise ValueError("must be an organisation, or a repository as OWNER/REPO")
    return target


_MARKS = str.maketrans("._-", "xxx")


def _url(url: str) -> str:
    urlsplit(url)  # It refuses a host that is malformed.
    return url


def is_hosted(api_url: str) -> bool:
    """Whether GitHub itself runs it, and so has the rate limits that GitHub publishes."""
    host = urlsplit(api_url).hostname or ""
    return host == "api.github.com" or host.endswith(".ghe.com")


Target = Annotated[str, Field(max_length=140), AfterValidator(_target)]
ApiUrl = Annotated[
    str, Field(pattern=r"^(https?://[^\s@?#]+)?$", max_length=512), AfterValidator(_url)
]


class InstallationSpec(Spec):
    target: Target
    """An organisation, or OWNER/REPO."""
    api_url: ApiUrl = ""
    """The base of the REST API. Empty takes github.api_base_url."""
    webhook_secret: Secret
    """What GitHub signs its webhooks with."""
    token: Secret | None = None
    """A personal access token."""
    app_id: Annotated[int, Field(gt=0, lt=2**63)] | None = None
    """A GitHub App's id, in place of a token."""
    private_key: Secret | None = None
    """The App's key, as PEM."""
    allow_public: bool = False
    """Serve the organisation's public repositories, and so strangers' pull requests."""
    hook_id: Annotated[int, Field(gt=0, lt=2**63)] | None = None
    """The target's own webhook, whose failed deliveries are sent again. An App's needs no id."""

    @model_validator(mode="after")
    def _one_credential(self) -> Self:
        if self.token and (self.app_id or self.private_key):
            raise Misfit("token", "give a token or an App, not both")
        if not self.token and not (self.app_id and self.private_key):
            raise Misfit("token", "give a token, or an App's id with its private key")
        return self

    @property
    def name(self) -> str:
        return self.target

    @property
    def is_organisation(self) -> bool:
        return "/" not in self.target

    def covers(self, repository: str) -> bool:
        repository = repository.lower()
        return self.target.lower() in (repository, repository.partition("/")[0])


class Installation(InstallationSpec):
    id: str
