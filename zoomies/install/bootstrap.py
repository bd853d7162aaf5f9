"""What install.sh and install.ps1 run once they have found Python.

Nothing is installed yet, so this and all that it imports use the standard library alone.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from actors.model.errors import Conflict, Invalid, Refused
from zoomies.install import places, releases
from zoomies.install.route import Route, checked_url, find_route, with_tls
from zoomies.state_folder import ADMIN_TOKEN, default_state_dir

JOIN_VALUES = ("name", "capacity", "labels", "backend", "docker-host", "ca-file", "via")
JOIN_SWITCHES = ("insecure", "no-service", "yes")
CONTROLLER_SERVICES = (
    "/etc/systemd/system/zoomies-controller.service",
    "/Library/LaunchDaemons/zoomies-controller.plist",
)


def main() -> int:
    """The arguments come in a file, a line each, which keeps the token out of sudo's log."""
    options = _parser().parse_args(Path(sys.argv[1]).read_text("utf-8-sig").splitlines())
    state_dir = (options.state_dir or default_state_dir()).absolute()
    try:
        if options.uninstall:
            return _uninstall(state_dir)
        if (state_dir / places.IDENTITY).exists() and not options.force:
            return _upgrade(options, state_dir)
        return _join(options, state_dir)
    except (Refused, OSError) as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 2 if isinstance(failure, Invalid) else 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "install", description="Joins this machine to a fleet. Run again, it upgrades the agent."
    )
    parser.add_argument("--mode", choices=["agent"], default="agent")
    parser.add_argument("--controller", metavar="URL")
    parser.add_argument("--join-token", metavar="TOKEN", default="")
    parser.add_argument("--state-dir", type=Path)
    parser.add_argument("--force", action="store_true", help="join again, with a new token")
    parser.add_argument("--uninstall", action="store_true", help="remove service and program")
    passed = parser.add_argument_group("as for `zoomies agent join`")
    for name in JOIN_VALUES:
        passed.add_argument(f"--{name}", dest=name)
    for name in JOIN_SWITCHES:
        passed.add_argument(f"--{name}", dest=name, action="store_true")
    return parser


def _join(options: argparse.Namespace, state_dir: Path) -> int:
    if not (options.controller and options.join_token):
        raise Invalid("give --controller and --join-token; `zoomies hosts join-token create` does")
    given, token = vars(options), options.join_token
    ca_file = given["ca-file"] and Path(given["ca-file"])
    route = find_route(options.controller, token, ca_file, options.insecure, options.via or "")
    words = ["agent", "join", options.controller, f"--state-dir={state_dir}"]
    words += [f"--{it}={given[it]}" for it in JOIN_VALUES if given[it] is not None]
    words += [f"--{it}" for it in JOIN_SWITCHES if given[it]]
    before = _identity(state_dir)
    with releases.installing():
        offer = releases.read_offer(route)
        had_it = offer.scripts.exists()
        print(f"Installing Zoomies {offer.version} from {route.url}", flush=True)
        scripts = releases.fetch_release(route, offer)
        env = os.environ | {"ZOOMIES_JOIN_TOKEN": token}
        status = subprocess.call([scripts / places.PROGRAM, *words], env=env)
        if _identity(state_dir) == before:
            if not had_it:
                releases.discard(scripts)
            raise Refused("not_joined", "the machine did not join, and is as it was")
        releases.use(scripts)
    return status


def _upgrade(options: argparse.Namespace, state_dir: Path) -> int:
    try:
        identity = json.loads(_identity(state_dir))
        route, credential = Route(**identity["route"]), identity["agent_token"]
    except (ValueError, KeyError, TypeError):
        raise Conflict(
            "identity_damaged",
            f"{state_dir / places.IDENTITY} is damaged; restore it, or delete it and join again",
        ) from None
    asked = checked_url(options.controller or route.url)
    if route.url not in (asked, with_tls(asked)):
        raise Conflict(
            "joined_elsewhere", f"this machine has joined {route.url}; add --force to move it"
        )
    if route.refuses(credential):
        print("The controller no longer knows this machine, so it has to join again.", flush=True)
        return _join(options, state_dir)
    print("This machine has joined already: it is upgraded, and keeps its credential and settings.")
    print("To join again with a new token or other options, add --force.", flush=True)
    with releases.installing():
        scripts = releases.fetch_release(route, releases.read_offer(route))
    words = ["upgrade", f"--state-dir={state_dir}", *(["--yes"] if options.yes else [])]
    status = subprocess.call([scripts / places.PROGRAM, *words])
    if not status and not releases.in_use():  # It was uninstalled, and kept its credential.
        releases.use(scripts)
    return status


def _uninstall(state_dir: Path) -> int:
    if (program := places.current_program()).exists():
        words = ["agent", "uninstall", f"--state-dir={state_dir}"]
        if status := subprocess.call([program, *words]):
            return status
    if any(places.system_path(it).exists() for it in CONTROLLER_SERVICES):
        print(f"The controller on this machine runs from {places.install_dir()}, so that is left.")
    else:
        releases.erase()
        print(f"Removed {places.install_dir()}.")
    if (state_dir / ADMIN_TOKEN).exists():
        print(f"The host's credential is left in {state_dir / places.IDENTITY}.")
        print(f"Keep the rest of {state_dir}: it holds a controller's fleet.")
    elif state_dir.exists():
        delete = "Remove-Item -Recurse" if places.on_windows() else "rm -r"
        print(
            f"The host's credential, settings and log are left. To delete them: {delete} ", end=""
        )
        print(f'"{state_dir}"')
    return 0


def _identity(state_dir: Path) -> bytes:
    file = state_dir / places.IDENTITY
    return file.read_bytes() if file.exists() else b""
