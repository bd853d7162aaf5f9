"""Services on Windows: registering one, and being one."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from zoomies.agent.services.service import Service
from zoomies.install import programs

# By their ids, since their names differ from one language to the next.
SYSTEM, ADMINISTRATORS = "*S-1-5-18", "*S-1-5-32-544"
STOP_PATIENCE = 60.0


def protect(folder: Path) -> None:
    """Anyone may make a folder in ProgramData, so its owner and its grants are both replaced."""
    doing = f"restrict {folder} to SYSTEM and Administrators"
    grants = [f"{it}:(OI)(CI)F" for it in (SYSTEM, ADMINISTRATORS)]
    programs.run(doing, "icacls.exe", folder, "/setowner", ADMINISTRATORS)
    programs.run(doing, "icacls.exe", folder, "/reset")
    programs.run(doing, "icacls.exe", folder, "/inheritance:r", "/grant:r", *grants)


class WindowsServices:
    def prepare(self, service: Service) -> None:
        protect(service.state_dir)

    def install(self, service: Service) -> None:
        verb = "config" if self.installed(service) else "create"
        command = subprocess.list2cmdline([*service.command, "--windows-service"])
        _sc(verb, service, "binPath=", command, "start=", "auto", "DisplayName=", "Zoomies agent")
        _sc("failure", service, "reset=", "60", "actions=", "restart/2000")
        _sc("failureflag", service, "1")  # An exit with an error counts, and not only a crash.

    def installed(self, service: Service) -> bool:
        return bool(_status(service))

    def running(self, service: Service) -> bool:
        return "RUNNING" in _status(service)

    def restart(self, service: Service) -> None:
        self._stop(service)
        _sc("start", service)

    def remove(self, service: Service) -> None:
        if self.installed(service):
            self._stop(service)
            _sc("delete", service)

    def log_hint(self, service: Service) -> str:
        return str(service.log_file)

    def _stop(self, service: Service) -> None:
        if self.running(service):
            _sc("stop", service)
        deadline = time.monotonic() + STOP_PATIENCE
        while "STOPPED" not in _status(service) and time.monotonic() < deadline:
            time.sleep(0.2)


def _sc(verb: str, service: Service, *words: str) -> None:
    programs.run(f"run `sc.exe {verb} {service.name}`", "sc.exe", verb, service.name, *words)


def _status(service: Service) -> str:
    return programs.answer("sc.exe", "query", service.name) or ""


def be_service(service: Service, work: Callable[[threading.Event], None]) -> None:
    """Answers the service control manager, and runs `work` until its event is set."""
    dispatcher, states = import_module("servicemanager"), import_module("win32service")
    framework: Any = import_module("win32serviceutil").ServiceFramework
    stop = threading.Event()

    class Hosted(framework):  # type: ignore[misc]
        _svc_name_ = _svc_display_name_ = service.name

        def SvcDoRun(self) -> None:
            try:
                work(stop)
            except Exception as error:
                print(f"error: {error!r}", file=sys.stderr)
                raise

        def SvcStop(self) -> None:
            self.ReportServiceStatus(states.SERVICE_STOP_PENDING)
            stop.set()

        SvcShutdown = SvcStop

    sys.stdout = sys.stderr = service.log_file.open("a", buffering=1, encoding="utf-8")
    dispatcher.Initialize()
    dispatcher.PrepareToHostSingle(Hosted)
    dispatcher.StartServiceCtrlDispatcher()
