"""Keeps an agent or a controller running, under whichever init system the machine has."""

from zoomies.agent.services.launchd import Launchd
from zoomies.agent.services.service import InitSystem
from zoomies.agent.services.systemd import Systemd
from zoomies.agent.services.windows import WindowsServices
from zoomies.install.places import on_windows, system_path


def find_init_system() -> InitSystem | None:
    if on_windows():
        return WindowsServices()
    if system_path("/run/systemd/system").is_dir():
        return Systemd()
    if system_path("/Library/LaunchDaemons").is_dir():
        return Launchd()
    return None
