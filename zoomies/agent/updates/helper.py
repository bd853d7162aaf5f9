"""The update helper: a unit beside the agent's, which upgrades the host when the agent asks.

Installing it is how a host's owner agrees to updates from the controller.
"""

from pathlib import Path

from actors.model.errors import Conflict, Refused
from zoomies.agent.identity import need_identity
from zoomies.agent.services import systemd
from zoomies.agent.updates.requests import HELPER, WATCHER, Requests, means_here
from zoomies.agent.updates.upgrade import upgrade_agent
from zoomies.install.places import current_program

WATCHER_UNIT = """\
[Unit]
Description=Watch for the Zoomies agent's requests to be updated

[Path]
PathExists={request}

[Install]
WantedBy=multi-user.target
"""
HELPER_UNIT = """\
[Unit]
Description=Update the Zoomies agent to its controller's release

[Service]
Type=oneshot
ExecStart={command}
EnvironmentFile=-/etc/default/zoomies-agent
TimeoutStartSec=80min
"""


def install_helper(state_dir: Path) -> None:
    if means_here(need_identity(state_dir).service) not in ("helper", "no_helper"):
        raise Conflict(
            "update.host_cannot_update",
            "the helper needs an agent that runs as a systemd service on Linux; "
            "update this host with `zoomies upgrade` instead",
        )
    command = [current_program(), "updates", "helper", "run", "--state-dir", state_dir]
    request = systemd.literal(str(Requests(state_dir).request))
    systemd.write_unit(HELPER, HELPER_UNIT.format(command=systemd.command_line(command)))
    systemd.write_unit(WATCHER, WATCHER_UNIT.format(request=request))
    systemd.systemctl("daemon-reload")
    systemd.systemctl("enable", "--now", WATCHER)


def remove_helper() -> None:
    for name in (WATCHER, HELPER):
        systemd.remove_unit(name)


def answer_request(state_dir: Path, patience: float) -> str:
    """Whatever goes wrong is left for the agent to report, and then raised."""
    requests = Requests(state_dir)
    if not (note := requests.take()):
        return "No update was asked for."
    try:
        return upgrade_agent(state_dir, patience, only_to=note.version)
    except Exception as failure:
        requests.fail(note, failure.message if isinstance(failure, Refused) else repr(failure))
        raise
