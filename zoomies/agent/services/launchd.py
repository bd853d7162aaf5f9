"""Services under launchd, on macOS."""

import plistlib
import time
from pathlib import Path

from zoomies.agent.services.service import Service
from zoomies.install import programs
from zoomies.install.places import system_path
from zoomies.private_files import check_room, private_file, write_durably

PATH = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
UNLOAD_PATIENCE = 30.0


class Launchd:
    def prepare(self, service: Service) -> None:
        check_room(_plist(service).parent)

    def install(self, service: Service) -> None:
        daemon = {
            "Label": service.name,
            "ProgramArguments": service.command,
            "EnvironmentVariables": {"PATH": PATH},
            "RunAtLoad": True,
            "KeepAlive": True,
            "AbandonProcessGroup": True,  # Jobs outlast a restart.
            "ProcessType": "Interactive",  # Any other has its jobs' CPU and disk throttled.
            "SoftResourceLimits": {"NumberOfFiles": 65536},
            "StandardErrorPath": str(private_file(service.log_file)),
        }
        write_durably(_plist(service), plistlib.dumps(daemon), 0o644)

    def installed(self, service: Service) -> bool:
        return _plist(service).exists()

    def running(self, service: Service) -> bool:
        return "state = running" in (_described(service) or "")

    def restart(self, service: Service) -> None:
        """Unloaded and loaded, since launchd reads a changed file at no other time."""
        _unload(service)
        programs.run("start the service", "launchctl", "bootstrap", "system", _plist(service))

    def remove(self, service: Service) -> None:
        _unload(service)
        _plist(service).unlink(missing_ok=True)

    def log_hint(self, service: Service) -> str:
        return str(service.log_file)


def _plist(service: Service) -> Path:
    return system_path("/Library/LaunchDaemons") / f"{service.name}.plist"


def _described(service: Service) -> str | None:
    return programs.answer("launchctl", "print", f"system/{service.name}")


def _unload(service: Service) -> None:
    if _described(service) is not None:
        programs.run("stop the service", "launchctl", "bootout", f"system/{service.name}")
        deadline = time.monotonic() + UNLOAD_PATIENCE
        while _described(service) is not None and time.monotonic() < deadline:
            time.sleep(0.2)
