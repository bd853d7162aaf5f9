"""Services under systemd."""

from collections.abc import Iterable
from pathlib import Path

from actors.model.errors import Invalid
from zoomies.agent.services.service import Service
from zoomies.install import programs
from zoomies.install.places import system_path
from zoomies.private_files import check_room, write_durably

UNIT = """\
[Unit]
Description=Zoomies {kind}
Wants=network-online.target
After=network-online.target docker.service podman.socket
StartLimitIntervalSec=0

[Service]
ExecStart={command}
EnvironmentFile=-/etc/default/{name}
Restart=always
RestartSec=2
LimitNOFILE=65536:524288
# Jobs on the process backend live in this unit. They outlast a restart, and one that runs out
# of memory does not take the unit with it.
KillMode=process
OOMPolicy=continue
TasksMax=infinity

[Install]
WantedBy=multi-user.target
"""


def unit_file(name: str) -> Path:
    return system_path("/etc/systemd/system") / name


def literal(text: str) -> str:
    """As a unit's value, where a percent sign would name a specifier."""
    if not text.isprintable():
        raise Invalid(f"{text!r} cannot be written in a service: choose a plainer path")
    return text.replace("%", "%%")


def command_line(words: Iterable[object]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "$": "$$"})
    return " ".join(f'"{literal(str(it)).translate(escapes)}"' for it in words)


def systemctl(*words: str) -> None:
    programs.run(f"run `systemctl {' '.join(words)}`", "systemctl", *words)


def write_unit(name: str, text: str) -> None:
    write_durably(unit_file(name), text.encode(), 0o644)


def remove_unit(name: str) -> None:
    if unit_file(name).exists():
        systemctl("disable", "--now", name)
        unit_file(name).unlink()
        systemctl("daemon-reload")


class Systemd:
    def prepare(self, service: Service) -> None:
        command_line(service.command)
        check_room(unit_file(_unit(service)).parent)

    def install(self, service: Service) -> None:
        command = command_line(service.command)
        write_unit(
            _unit(service), UNIT.format(kind=service.kind, name=service.name, command=command)
        )
        systemctl("daemon-reload")
        systemctl("enable", _unit(service))

    def installed(self, service: Service) -> bool:
        return unit_file(_unit(service)).exists()

    def running(self, service: Service) -> bool:
        return programs.answer("systemctl", "is-active", _unit(service)) is not None

    def restart(self, service: Service) -> None:
        systemctl("restart", _unit(service))

    def remove(self, service: Service) -> None:
        remove_unit(_unit(service))

    def log_hint(self, service: Service) -> str:
        return f"`journalctl -u {service.name}`"


def _unit(service: Service) -> str:
    return f"{service.name}.service"
