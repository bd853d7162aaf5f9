"""Organisations and repositories have the same endpoints, under different permissions."""

from dataclasses import dataclass

from actors.model.installation import Installation
from actors.model.ports.github import Call, Need
from transport.github.session import Operation


@dataclass(frozen=True, slots=True)
class Scope:
    template: str
    runners: str
    variables: str
    classic: str

    def operation(self, need: Need, method: str, path: str, permission: str) -> Operation:
        call = Call(need, f"{method} {self.template}{path}", method != "GET")
        return Operation(call, permission, self.classic)

    def on_runners(self, need: Need, method: str, path: str = "") -> Operation:
        return self.operation(need, method, f"/actions/runners{path}", f"{self.runners}: write")

    def on_variables(self, method: str, path: str = "") -> Operation:
        permission = f"{self.variables}: write"
        return self.operation(Need.STEER, method, f"/actions/variables{path}", permission)


ORG = Scope(
    "/orgs/{org}", "organization_self_hosted_runners", "organization_actions_variables", "admin:org"
)
REPO = Scope("/repos/{owner}/{repo}", "administration", "actions_variables", "repo")


def scope_of(installation: Installation) -> tuple[Scope, str]:
    """Its scope, and its target's path."""
    if installation.is_organisation:
        return ORG, f"/orgs/{installation.target}"
    return REPO, f"/repos/{installation.target}"
