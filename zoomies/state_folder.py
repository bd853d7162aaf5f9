"""Where a machine keeps its state, and the files there by which commands find a controller."""

import os
from pathlib import Path

ADMIN_TOKEN = "admin-token"
CONTROLLER_URL = "controller-url"


def default_state_dir() -> Path:
    if given := os.environ.get("ZOOMIES_STATE_DIR"):
        return Path(given)
    if os.name == "posix" and os.geteuid() == 0:
        return Path("/var/lib/zoomies")
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "zoomies"
