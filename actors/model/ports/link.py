"""The two ends of the link. Neither waits, and either may lose a frame."""

from typing import Protocol

from actors.model.frames import Orders, Report


class Downlink(Protocol):
    def send(self, host_id: str, orders: Orders) -> None: ...


class Uplink(Protocol):
    def send(self, report: Report) -> None: ...
