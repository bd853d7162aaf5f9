"""`zoomies bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from actors.model.errors import Refused
from zoomies.cli.output import AsJson, print_outcome
from zoomies.install.bundle import FOLDER, add_to_bundle, bundled
from zoomies.private_files import explained
from zoomies.state_folder import default_state_dir


def bundle(
    state_dir: Annotated[Path | None, typer.Option(help="The controller's.")] = None,
    platform: Annotated[
        list[str] | None,
        typer.Option(help="The hosts', such as manylinux2014_aarch64 or win_amd64. Repeatable."),
    ] = None,
    python_version: Annotated[str | None, typer.Option(help="The hosts', such as 3.12.")] = None,
    as_json: AsJson = False,
) -> None:
    """Have the controller serve the dependencies too, for hosts that reach no package index.

    Each run adds one kind of host, by default this machine's. Run it again after an upgrade.
    """
    state_dir = (state_dir or default_state_dir()).absolute()
    if not state_dir.is_dir():
        raise Refused(
            "no_controller", f"there is no {state_dir}: give the controller's --state-dir"
        )
    with explained():
        add_to_bundle(state_dir, platform or (), python_version)
    wheels = [it.name for it in bundled(state_dir)]
    print_outcome(wheels, as_json, f"The controller serves {len(wheels)} wheels from {FOLDER}/.")
