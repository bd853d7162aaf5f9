"""A service, what an init system does with one, and how to tell that one has come up."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from actors.model.errors import Refused
from zoomies.install import places
from zoomies.install.route import Route
from zoomies.state_folder import CONTROLLER_URL

AGENT_UP = "agent-up"  # An agent writes it once its controller has answered.
PATIENCE = 90.0


@dataclass(frozen=True, slots=True)
class Service:
    kind: Literal["agent", "controller"]
    state_dir: Path
    options: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"zoomies-{self.kind}"

    @property
    def command(self) -> list[str]:
        program = str(places.current_program())
        return [program, self.kind, "--state-dir", str(self.state_dir), *self.options]

    @property
    def log_file(self) -> Path:
        """Where the init system keeps no journal."""
        return self.state_dir / f"{self.name}.log"

    @property
    def sign_of_life(self) -> Path:
        return self.state_dir / (AGENT_UP if self.kind == "agent" else CONTROLLER_URL)

    def is_up(self) -> bool:
        with suppress(OSError, Refused):
            sign = self.sign_of_life.read_text().strip()
            return self.kind == "agent" or bool(Route(sign, insecure=True).fetch("/readyz"))
        return False


class InitSystem(Protocol):
    """None of these ends a running job. Each raises `Refused` or `OSError` if it fails."""

    def prepare(self, service: Service) -> None:
        """Whatever must be known to work before a single-use token is spent."""

    def install(self, service: Service) -> None:
        """From now on it starts with the machine. Safe to repeat."""

    def installed(self, service: Service) -> bool: ...

    def running(self, service: Service) -> bool: ...

    def restart(self, service: Service) -> None: ...

    def remove(self, service: Service) -> None: ...

    def log_hint(self, service: Service) -> str:
        """Where a person finds its log."""


def bring_up(system: InitSystem, service: Service, patience: float = PATIENCE) -> None:
    """Starts or restarts it, and waits until it works."""
    service.sign_of_life.unlink(missing_ok=True)
    system.restart(service)
    deadline = time.monotonic() + patience
    while not service.is_up():
        if time.monotonic() > deadline:
            raise Refused(
                "service_down",
                f"{service.name} did not come up within {patience:g} s: "
                f"see {system.log_hint(service)}",
            )
        time.sleep(0.05)


def need_privilege(doing: str, otherwise: str = "") -> None:
    if not places.privileged():
        how = "from an elevated prompt" if places.on_windows() else "with sudo"
        raise Refused("needs_root", f"{doing} needs root: run this {how}{otherwise}")
