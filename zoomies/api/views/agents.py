"""What there is to say about a host's agent: how it can be updated, and how it joins."""

from typing import Literal

from actors.config.updates import State, standing
from actors.model.checkup import Check
from actors.model.host import Host
from actors.model.schema import Spec
from actors.runtime import now
from zoomies.api.caller import Caller
from zoomies.api.views.common import Moment

_NO_COMMAND: tuple[State, ...] = ("current", "updated", "embedded", "guidance")
_BUTTONS: dict[State, Literal["disabled"]] = {
    "off": "disabled",
    "updating": "disabled",
    "failed": "disabled",
}


class UpdateView(Spec):
    state: State
    """`current` has nothing to show, and `guidance` only its sentence."""
    button: Literal["enabled", "disabled", "none"]
    """Pressing it is POST /hosts/{id}/update, for the admin role."""
    sentence: str
    command: str | None
    """What updates the agent by hand, on the host. Null where no command can."""
    version: str
    """The agent's."""
    release: str
    """The controller's, which an update brings it to."""
    asked_at: Moment | None


def update_view(host: Host, caller: Caller) -> UpdateView:
    state, sentence, refusal = standing(host, caller.snapshot, caller.board, now())
    attempt = host.update_attempt
    if state == "failed" and attempt and attempt.error and caller.may("platform"):
        sentence = f"{sentence} The helper said: {attempt.error}"
    return UpdateView.model_construct(
        state=state,
        button=_BUTTONS.get(state, "none") if refusal else "enabled",
        sentence=sentence,
        command=None if state in _NO_COMMAND else _command(host),
        version=host.machine.version,
        release=caller.snapshot.release,
        asked_at=attempt.asked_at if attempt else None,
    )


def _command(host: Host) -> str:
    if host.updater and host.updater.means == "container":
        return "docker compose up --detach --build"
    return "zoomies upgrade" if host.machine.platform.os == "windows" else "sudo zoomies upgrade"


class RolloutView(Spec):
    mode: Literal["off", "manual", "auto"]
    release: str
    halted: bool
    """Whether a failed update is holding up the automatic rollout."""
    hosts: dict[str, UpdateView]
    """By name, for each host that has something to show."""


class CheckupView(Spec):
    checked_at: Moment | None
    checks: tuple[Check, ...]


class JoinCommands(Spec):
    linux: str
    """For macOS and WSL2 too."""
    windows: str
    private: str
    """For Linux, over the controller's own TLS with its key pinned."""
    private_windows: str
    installed: str
    """For a machine that has Zoomies already."""
