"""Registry logins from a Docker `config.json`, read at each use so that they can be rotated."""

import base64
import json
from pathlib import Path

from actors.model.ports.machine import EngineError
from transport.engine.client import Json
from transport.engine.terms import on_disk

HUB = "docker.io"
_HUB_ALIASES = ("index.docker.io", "registry-1.docker.io")
_FIX = "agent.registry_auth_file must be a config.json as `docker login` writes it"


def read_logins(file: str) -> dict[str, Json]:
    if not file:
        return {}
    with on_disk("read agent.registry_auth_file"):
        content = Path(file).read_bytes()
    try:
        return {server: dict(it) for server, it in json.loads(content)["auths"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise EngineError(f'{file} holds no table of "auths": {_FIX}') from None


def registry_of(image: str) -> str:
    first, slash, _ = image.partition("/")
    return first if slash and ("." in first or ":" in first or first == "localhost") else HUB


def login_for(image: str, logins: dict[str, Json]) -> Json | None:
    """The credentials that an engine takes with a pull of this image."""
    for server, entry in logins.items():
        if _host(server) != _host(registry_of(image)):
            continue
        login = {k: entry[k] for k in ("username", "password", "identitytoken") if entry.get(k)}
        if entry.get("auth"):
            try:
                pair = base64.b64decode(entry["auth"]).decode()
                login["username"], login["password"] = pair.split(":", 1)
            except (ValueError, TypeError):
                raise EngineError(f"the login for {server} is damaged: {_FIX}") from None
        return login or None
    return None


def _host(server: str) -> str:
    host = server.rpartition("://")[2].partition("/")[0]
    return HUB if host in _HUB_ALIASES else host
