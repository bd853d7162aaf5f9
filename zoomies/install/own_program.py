"""The program that is running now, as a service would run it."""

import sysconfig
from pathlib import Path
from shutil import which

from actors.model.errors import Refused
from zoomies.install import places, releases


def own_scripts() -> Path:
    folder = Path(sysconfig.get_path("scripts"))
    if (folder / places.PROGRAM).exists():
        return folder
    if found := which("zoomies"):  # As after `pip install --user`.
        return Path(found).resolve().parent
    raise Refused("no_program", "cannot find the `zoomies` program: put its folder on the PATH")


def use_own_program() -> None:
    """However it was installed, services then reach it by the path that upgrades move."""
    (places.install_dir() / "releases").mkdir(0o755, parents=True, exist_ok=True)
    releases.use(own_scripts())
