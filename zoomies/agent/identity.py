"""Who an agent is: what a join gave it, kept in its state folder."""

import socket
from pathlib import Path

from pydantic import ValidationError

from actors.model.errors import Conflict, Refused
from actors.model.frames import Joined
from zoomies.install.places import IDENTITY
from zoomies.install.route import Route
from zoomies.private_files import write_durably


class Identity(Joined):
    format: int = 1
    route: Route
    settings: dict[str, object] = {}  # Those given at the join, by dotted key.
    variables: dict[str, str] = {}  # Such as the proxy's, which a service would not inherit.
    service: bool = False  # Whether the join installed one.
    wsl_declined: bool = False


def machine_name() -> str:
    return socket.gethostname().partition(".")[0][:64] or "host"


def read_identity(state_dir: Path) -> Identity | None:
    path = state_dir / IDENTITY
    try:
        return Identity.model_validate_json(path.read_bytes(), extra="ignore")
    except FileNotFoundError:
        return None
    except ValidationError:
        raise Conflict(
            "identity_damaged", f"{path} is damaged; restore it, or delete it and join again"
        ) from None


def need_identity(state_dir: Path) -> Identity:
    if identity := read_identity(state_dir):
        return identity
    raise Refused(
        "not_joined",
        f"{state_dir} holds no credential; first run `zoomies agent join URL --token T`, with "
        "sudo or the same --state-dir as here",
    )


def write_identity(state_dir: Path, identity: Identity) -> None:
    write_durably(state_dir / IDENTITY, identity.model_dump_json(indent=2).encode())
