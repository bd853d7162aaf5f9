"""`zoomies upgrade` and `zoomies updates`."""

from pathlib import Path
from typing import Annotated

import typer

from actors.model.errors import Invalid
from zoomies.agent.identity import need_identity, read_identity, write_identity
from zoomies.agent.services.service import PATIENCE, need_privilege
from zoomies.agent.updates import helper
from zoomies.agent.updates import upgrade as upgrades
from zoomies.cli.main import group
from zoomies.cli.output import say
from zoomies.cli.wsl import Yes, offer_wsl
from zoomies.private_files import explained
from zoomies.state_folder import ADMIN_TOKEN, default_state_dir

updates = group("Let the controller update this host's agent.")
helper_app = group("The systemd unit that upgrades this host when its controller asks.")
updates.add_typer(helper_app, name="helper")
StateDir = Annotated[Path | None, typer.Option(help="The agent's or the controller's.")]
ComeUp = Annotated[
    float,
    typer.Option(
        min=1,
        envvar="ZOOMIES_UPGRADE_PATIENCE",
        help="The seconds that the new release has to come up, before it is rolled back.",
    ),
]


def upgrade(
    state_dir: StateDir = None,
    source: Annotated[
        str | None, typer.Option("--from", help="For a controller: a wheel, folder or git+ URL.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Only say what it would do.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even to an older release.")] = False,
    patience: ComeUp = PATIENCE,
    yes: Yes = False,
) -> None:
    """Bring this host to its controller's release. Running jobs keep running."""
    state_dir = _folder(state_dir)
    with explained("run this with sudo, or give another --state-dir"):
        identity = None if source else read_identity(state_dir)
        accepted = offer_wsl(state_dir, yes, only_check=check)
        if not source and not identity and (state_dir / ADMIN_TOKEN).exists():
            raise Invalid("a controller is upgraded from a wheel, a folder or a git+ URL", "--from")
        if source:
            if check:
                return say(f"It would install {source}, and restart the controller.")
            return say(upgrades.upgrade_from(source, state_dir, patience))
        identity = identity or need_identity(state_dir)
        if check:
            offer, ours = upgrades.controllers_offer(identity), upgrades.version_in_use()
            if upgrades.is_current(offer):
                return say(f"This machine runs its controller's release, {ours}.")
            return say(f"This machine runs {ours}. Its controller's build is {offer.version}.")
        if accepted and identity.wsl_declined:
            write_identity(state_dir, identity.model_copy(update={"wsl_declined": False}))
        return say(upgrades.upgrade_agent(state_dir, patience, force=force))


@helper_app.command("install")
def install_helper(state_dir: StateDir = None) -> None:
    """Agree to updates from the controller, when its updates.mode allows them."""
    need_privilege("installing the helper")
    with explained():
        helper.install_helper(_folder(state_dir))
    say("The update helper is installed. The controller can now update this host's agent.")


@helper_app.command("uninstall")
def uninstall_helper() -> None:
    """Take that back."""
    need_privilege("removing the helper")
    with explained():
        helper.remove_helper()
    say("The update helper is removed.")


@helper_app.command("run", hidden=True)
def run_helper(state_dir: StateDir = None, patience: ComeUp = PATIENCE) -> None:
    with explained():
        say(helper.answer_request(_folder(state_dir), patience))


def _folder(state_dir: Path | None) -> Path:
    return (state_dir or default_state_dir()).absolute()
