"""Where a machine keeps its state, and the files there by which commands find a controller."""

import os
from pathlib import Path

from zoomies.install.places import on_windows, privileged, system_state_dir

ADMIN_TOKEN = "admin-token"
CONTROLLER_URL = "controller-url"


def default_state_dir() -> Path:
    if given := os.environ.get("ZOOMIES_STATE_DIR"):
        return Path(given)
    if on_windows() or privileged():
        return system_state_dir()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "zoomies"
