"""Who an agent is: what a join gave it, kept in its state folder."""

import socket
from pathlib import Path

from pydantic import ValidationError

from actors.model.errors import Conflict
from actors.model.frames import Joined
from zoomies.private_files import write_durably

FILE = "agent.json"


class Identity(Joined):
    format: int = 1
    controller_url: str
    settings: dict[str, object] = {}  # Those typed at the join, by dotted key.


def machine_name() -> str:
    return socket.gethostname().partition(".")[0][:64] or "host"


def read_identity(state_dir: Path) -> Identity | None:
    path = state_dir / FILE
    try:
        return Identity.model_validate_json(path.read_bytes(), extra="ignore")
    except FileNotFoundError:
        return None
    except ValidationError:
        raise Conflict(
            "identity_damaged", f"{path} is damaged; restore it, or delete it and join again"
        ) from None


def write_identity(state_dir: Path, identity: Identity) -> None:
    write_durably(state_dir / FILE, identity.model_dump_json(indent=2).encode())
