"""What keeps a WSL2 distro running, which Windows stops once no session is attached to it.

Each step can say whether it is in place, so all of them are safe to repeat. None ends a process.
"""

import getpass
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from shutil import which
from typing import NamedTuple

from actors.model.errors import Refused
from zoomies.agent.services import wsl_conf
from zoomies.agent.services.service import need_privilege
from zoomies.install import places, programs
from zoomies.install.own_program import own_scripts
from zoomies.private_files import private_file, try_lock

FLAG = "--wsl-ensure"
# Without WSL_UTF8 the list is UTF-16, which findstr cannot search.
SCRIPT = """\
@echo off
set WSL_UTF8=1
wsl.exe -l --running -q | findstr /i /x /l /c:"{distro}" >nul && exit /b 0
start "" /min wsl.exe -d {distro} --exec sleep infinity
"""


class Step(NamedTuple):
    what: str
    in_place: Callable[[], bool]
    make: Callable[[], None]

    def missing(self) -> bool:
        with suppress(Refused, OSError):
            return not self.in_place()
        return True


def in_wsl2() -> bool:
    with suppress(OSError):
        if "microsoft-standard-WSL2" in places.system_path("/proc/version").read_text():
            return not places.in_container()  # Docker Desktop's share that kernel.
    return bool(os.environ.get("WSL_DISTRO_NAME"))


def ensure(steps: list[Step]) -> Iterator[tuple[bool, str]]:
    """For each step, whether it is now in place, and a sentence that says so."""
    for step in steps:
        try:
            if was_missing := step.missing():
                step.make()
            yield True, f"{'set up' if was_missing else 'in place'}: {step.what}"
        except (Refused, OSError) as failure:
            yield False, f"not in place: {step.what}: {failure}"


def systemd_step() -> Step:
    return Step(
        "systemd=true in /etc/wsl.conf",
        lambda: wsl_conf.boot_value("systemd").strip('"').lower().startswith("true"),
        partial(_write_conf, "systemd", "true"),
    )


def _write_conf(key: str, value: str) -> None:
    need_privilege("writing /etc/wsl.conf")
    wsl_conf.set_boot_value(key, value)


class Distro:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._lock = state_dir / "wsl-session.lock"
        self._account = getpass.getuser()
        # A service has no session of its own through which to reach Windows.
        if (interop := places.system_path("/run/WSL/1_interop")).exists():
            os.environ.setdefault("WSL_INTEROP", str(interop))

    def steps(self) -> list[Step]:
        lingers = places.system_path("/var/lib/systemd/linger") / self._account
        return [
            self.session(),
            Step(f"systemd linger for {self._account}", lingers.exists, self._linger),
            Step("the boot command in /etc/wsl.conf", self._boots, self._boot),
            Step("the script that starts this distro", self._has_script, self._write_script),
            self._task("WslOnStart", lambda: ["ONSTART", "/RU", _variable("USERNAME"), "/NP"]),
            self._task("WslEvery5Minutes", lambda: ["MINUTE", "/MO", "5"]),
        ]

    def session(self) -> Step:
        return Step("a Windows session held open", self._held, self._hold)

    @cached_property
    def _name(self) -> str:
        name = os.environ.get("WSL_DISTRO_NAME")  # Neither sudo nor systemd passes it on.
        name = name or programs.run("name this distro", "wslpath", "-w", "/").strip("\\")
        name = name.rpartition("\\")[2]
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            raise Refused("wsl", f"{name!r} is not the name of a distro")
        return name

    @cached_property
    def _script(self) -> tuple[str, Path]:
        """As Windows names it, and as this distro does."""
        folder = _variable("LOCALAPPDATA")
        here = Path(programs.run(f"find {folder}", "wslpath", "-u", folder))
        return rf"{folder}\Zoomies\start-wsl.cmd", here / "Zoomies/start-wsl.cmd"

    def _held(self) -> bool:
        with self._lock.open("r+") as lock:
            return not try_lock(lock)

    def _hold(self) -> None:
        """The session inherits the lock, so it is held for as long as that lives."""
        self._state_dir.mkdir(0o700, parents=True, exist_ok=True)
        with private_file(self._lock).open("r+") as lock:
            if try_lock(lock):
                subprocess.Popen(
                    [_windows("wsl.exe"), "-d", self._name, "--exec", "sleep", "infinity"],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )

    def _linger(self) -> None:
        words = ("loginctl", "--no-ask-password", "enable-linger", self._account)
        programs.run("turn it on", *words)

    def _boots(self) -> bool:
        return FLAG in wsl_conf.boot_value("command")

    def _boot(self) -> None:
        program = places.current_program()
        program = program if program.exists() else own_scripts() / places.PROGRAM
        ours = shlex.join([str(program), "agent", "--state-dir", str(self._state_dir), FLAG])
        _write_conf("command", wsl_conf.chained(wsl_conf.boot_value("command"), ours))

    def _script_text(self) -> bytes:
        return SCRIPT.format(distro=self._name).replace("\n", "\r\n").encode()

    def _has_script(self) -> bool:
        return self._script[1].read_bytes() == self._script_text()

    def _write_script(self) -> None:
        self._script[1].parent.mkdir(exist_ok=True)
        self._script[1].write_bytes(self._script_text())

    def _task(self, name: str, schedule: Callable[[], list[str]]) -> Step:
        task, schtasks = rf"Zoomies\{name}", _windows("schtasks.exe")

        def create() -> None:
            words = [
                "/Create",
                "/F",
                "/TN",
                task,
                "/TR",
                f'"{self._script[0]}"',
                "/SC",
                *schedule(),
            ]
            hint = ", which takes an elevated Windows session" if "ONSTART" in words else ""
            programs.run(f"create it{hint}", schtasks, *words)

        def exists() -> bool:
            return programs.answer(schtasks, "/Query", "/TN", task) is not None

        return Step(f"the Windows task {task}", exists, create)


def _windows(program: str) -> str:
    """Windows' folders are on the PATH of a terminal, and not on that of sudo or a service."""
    return which(program) or str(places.system_path("/mnt/c/Windows/System32") / program)


def _variable(name: str) -> str:
    return programs.run(
        f"ask Windows for {name}", _windows("cmd.exe"), "/d", "/c", f"echo %{name}%"
    )
