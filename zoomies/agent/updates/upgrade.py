"""An upgrade: make the new release, move the link, restart, and go back if it does not come up.

A restart leaves runners as they are, and the agent that starts adopts them.
"""

import os
import secrets
from importlib.metadata import version
from pathlib import Path

from actors.model.errors import Conflict, Invalid, Refused
from actors.model.update import is_behind
from zoomies.agent.identity import Identity, need_identity
from zoomies.agent.services import find_init_system
from zoomies.agent.services.service import Service, bring_up, need_privilege
from zoomies.install import places, programs, releases


def controllers_offer(identity: Identity) -> releases.Offer:
    os.environ.update(identity.variables | dict(os.environ))
    return releases.read_offer(identity.route)


def is_current(offer: releases.Offer) -> bool:
    """A release of ours is known by its checksum, and any other install only by its version."""
    used = releases.in_use()
    if used and used.with_name(releases.WHOLE).exists():
        return used == offer.scripts.resolve()
    return offer.version == version_in_use()


def version_in_use() -> str:
    said = programs.answer(places.current_program(), "--version")
    return said.split()[-1] if said else version("zoomies")


def upgrade_agent(state_dir: Path, patience: float, only_to: str = "", force: bool = False) -> str:
    """To the controller's release, and never past it. Gives a sentence on what it did."""
    identity, service = need_identity(state_dir), Service("agent", state_dir)
    offer = controllers_offer(identity)
    if only_to and offer.version != only_to:
        raise Conflict(
            "update.moved_on",
            f"the controller now serves {offer.version}, not {only_to}: ask again",
        )
    if identity.service:
        need_privilege("restarting the service")
    system = find_init_system() if identity.service else None
    with releases.installing():
        if is_current(offer) and (not system or system.running(service)):
            return f"This machine runs its controller's release, {offer.version}."
        if not force and is_behind(offer.version, ours := version_in_use()):
            raise Conflict(
                "update.newer",
                f"this agent, {ours}, is newer than its controller, {offer.version}: upgrade the "
                "controller first, or go back to its release with --force",
            )
        scripts = releases.fetch_release(identity.route, offer)
        if system:
            system.install(service)
        return _switch(scripts, service if system else None, patience)


def upgrade_from(source: str, state_dir: Path, patience: float) -> str:
    """For a controller, which has nobody to fetch a release from."""
    if not source.startswith("git+"):
        if not Path(source).exists():
            raise Invalid(f"{source} is not a wheel, a folder or a git+ URL", "--from")
        source = str(Path(source).absolute())
    service, system = Service("controller", state_dir), find_init_system()
    if not (system and system.installed(service)):
        raise Conflict(
            "no_service",
            "this machine has no controller service to upgrade: run `zoomies init`, or else "
            "install the new release as you did this one, and restart the controller",
        )
    need_privilege("restarting the service")
    with releases.installing():
        scripts = releases.make_release(releases.scripts_of(secrets.token_hex(6)), source)
        return _switch(scripts, service, patience)


def _switch(scripts: Path, service: Service | None, patience: float) -> str:
    previous, system = releases.in_use(), find_init_system()
    releases.use(scripts)
    release = version_in_use()
    if not (service and system):
        releases.prune(scripts, previous)
        return (
            f"Installed {release}. There is no service to restart: stop the agent, which leaves "
            f"jobs running, and start it again as {places.current_program()}."
        )
    try:
        bring_up(system, service, patience)
    except Refused as failure:
        if not previous or previous == scripts.resolve():
            raise
        releases.use(previous)
        releases.discard(scripts)
        try:
            bring_up(system, service)
        except Refused:
            outcome = "Nor did the release before it, which has been put back"
        else:
            outcome = f"It was rolled back to {version_in_use()}"
        raise Refused("update.rolled_back", f"on {release}, {failure.message}. {outcome}") from None
    releases.prune(scripts, previous)
    return f"{service.name} now runs {release}. Running jobs were left running."
