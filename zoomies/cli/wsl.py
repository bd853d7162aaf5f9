"""What `init`, `upgrade` and `agent join` offer inside a WSL2 distro. Each asks first."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from zoomies.agent.services import find_init_system, wsl
from zoomies.cli.output import warn

Yes = Annotated[bool, typer.Option("--yes", help="Accept the WSL2 set-up, if that is offered.")]


def offer_wsl(state_dir: Path, yes: bool, only_check: bool = False) -> bool:
    """Whether nothing was turned down. With all in place, or outside WSL2, it says nothing."""
    if not wsl.in_wsl2():
        return True
    systemd = [] if find_init_system() else [wsl.systemd_step()]
    missing = [it for it in (*systemd, *wsl.Distro(state_dir).steps()) if it.missing()]
    if systemd:
        warn("This WSL2 distro does not run systemd, so there is no service to start or restart.")
    if missing:
        warn("Windows stops a WSL2 distro when its last terminal closes. Keeping it up takes:")
        warn("\n".join(f"  {it.what}" for it in missing))
        if only_check:
            return False
        if not (yes or (sys.stdin.isatty() and typer.confirm("Set these up?", err=True))):
            warn("That is left undone. To do it: sudo zoomies upgrade --yes")
            return False
        ensure(missing)
    if systemd and not systemd[0].missing():
        warn("To start systemd, run `wsl --shutdown` from Windows and open the distro again.")
    return True


def ensure(steps: list[wsl.Step]) -> None:
    for done, sentence in wsl.ensure(steps):
        warn(sentence if done else f"warning: {sentence}")
