"""The two ends of the link. Neither waits, and either may lose a frame."""

from typing import NamedTuple, Protocol

from actors.model.frames import Orders, Report


class Pins(NamedTuple):
    """What a new host knows the controller's own TLS key by."""

    certificate: str = ""  # As a private join token carries it.
    public_key: str = ""  # As `curl --pinnedpubkey` takes it.


class Downlink(Protocol):
    def send(self, host_id: str, orders: Orders) -> None: ...


class Uplink(Protocol):
    def send(self, report: Report) -> None: ...
