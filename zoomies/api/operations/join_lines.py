"""The address that a new host is given, and the lines that join it there."""

import socket
from typing import Any
from urllib.parse import urlsplit

from actors.model.ports.link import Pins
from actors.model.settings import ServerSettings
from zoomies.api.views.agents import JoinCommands
from zoomies.install.lines import join_line, powershell_line, shell_line
from zoomies.install.route import checked_url, is_loopback, with_tls

LOCAL_ONLY = (
    "Only the controller's own machine can reach this address. For any other, have the "
    "controller listen on 0.0.0.0:8080 (server.bind), set server.external_url, or join with --via."
)
_NOT_OUTWARD = ("lo", "docker", "br-", "veth", "podman", "cni", "virbr")


class Doorway:
    """Made before the token is, so that a bad address or key wastes none."""

    def __init__(self, server: ServerSettings, pins: Pins, reached: str, typed: str | None) -> None:
        self._pins = pins
        self._url = checked_url(typed or server.external_url or _outward(reached, server.bind))
        address = urlsplit(self._url)
        self._local = is_loopback(address.hostname or "")
        # Plain HTTP would expose the credential, and the controller's own key has no authority.
        self._must_pin = address.scheme == "http" and not self._local

    def lines(self, secret: str, private: bool) -> dict[str, Any]:
        """The fields of a `NewJoinToken`."""
        pinned = (with_tls(self._url), f"{secret}.{self._pins.certificate}", self._pins.public_key)
        url, token, pin = pinned if private or self._must_pin else (self._url, secret, "")
        commands = JoinCommands(
            linux=shell_line(url, token, pin),
            windows=powershell_line(url, token, pin),
            private=shell_line(*pinned),
            private_windows=powershell_line(*pinned),
            installed=join_line(url, token),
        )
        return {
            "token": token,
            "private_token": pinned[1],
            "command": commands.linux,
            "commands": commands,
            "note": LOCAL_ONLY if self._local else None,
        }


def _outward(reached: str, bind: str) -> str:
    """A command on the controller's machine comes by loopback, which is no use to another."""
    address = urlsplit(reached)
    everywhere = bind.rpartition(":")[0] in ("", "0.0.0.0", "[::]")
    if everywhere and is_loopback(address.hostname or ""):
        import psutil

        up = [name for name, it in psutil.net_if_stats().items() if it.isup]
        for name, addresses in psutil.net_if_addrs().items():
            for it in addresses:
                if it.family == socket.AF_INET and name in up and not name.startswith(_NOT_OUTWARD):
                    return f"http://{it.address}:{address.port or 80}"
    return reached
