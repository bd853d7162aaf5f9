"""How a runner's process is started so that it outlives the agent, and how it is found again.

A keeper is a small shell round the runner, which writes its exit code to the `status` file in the
runner's folder. Systems differ in how a live one is told from a dead one.
"""

import contextlib
import os
import signal
import subprocess
from pathlib import Path
from typing import Protocol

import psutil
import trio

from transport.engine import accounts
from transport.engine.terms import CONFIG_FLAGS, ENROLMENT_TOKEN


class Keeper(Protocol):
    async def spawn(self, home: Path, env: dict[str, str], uid: int | None) -> trio.Process:
        """`env` is what the runner is given, beside what this system's programs need."""

    def alive(self, folder: Path) -> bool: ...

    def family(self, folder: Path) -> list[psutil.Process]:
        """Every live process of the runner."""

    def interrupt(self, family: list[psutil.Process]) -> None: ...


def keeper_here() -> Keeper:
    return WindowsKeeper() if os.name == "nt" else PosixKeeper()


def _inherited(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


class PosixKeeper:
    # Its standard input is the locked status file, which `run.sh` does not inherit.
    SCRIPT = 'trap : INT TERM; "$0" </dev/null; echo $? >&0'
    ENROL = (
        f"./config.sh {CONFIG_FLAGS} </dev/null || {{ echo $? >&0; exit; }}; "
        f"unset {ENROLMENT_TOKEN}; exec /bin/sh -c '{SCRIPT}' \"$0\""
    )

    async def spawn(self, home: Path, env: dict[str, str], uid: int | None) -> trio.Process:
        import fcntl

        own = {"PATH": os.defpath, "HOME": str(home / "_home"), "TMPDIR": str(home / "_tmp")}
        if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
            # As in an agent started with `&`. A child inherits that, but not a handler.
            signal.signal(signal.SIGINT, lambda *_: None)
        with home.with_name("status").open("ab") as status, home.with_name("log").open("ab") as log:
            fcntl.flock(status, fcntl.LOCK_EX)
            return await trio.lowlevel.open_process(
                [
                    "/bin/sh",
                    "-c",
                    self.ENROL if ENROLMENT_TOKEN in env else self.SCRIPT,
                    home / "run.sh",
                ],
                stdin=status,
                stdout=log,
                stderr=subprocess.STDOUT,
                cwd=home,
                env=own | _inherited("PATH", "LANG", "LC_ALL", "TZ") | env,
                start_new_session=True,
                user=uid,
                group=uid,
                extra_groups=None if uid is None else [],
                umask=0o022,
            )

    def alive(self, folder: Path) -> bool:
        import fcntl

        try:
            with (folder / "status").open("rb", buffering=0) as status:
                fcntl.flock(status, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    def family(self, folder: Path) -> list[psutil.Process]:
        return accounts.family(folder / "runner")

    def interrupt(self, family: list[psutil.Process]) -> None:
        for process in family:
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                # `run.sh` passes it on to the listener, which must not hear it twice.
                if os.getpgid(process.pid) == os.getsid(process.pid):
                    process.send_signal(signal.SIGINT)


class WindowsKeeper:
    """A process id counts only while that process has the runner's mark, since ids are reused."""

    # The redirection comes first, or a one-digit code would be read as a handle's number.
    SCRIPT = '@call "%~dp0runner\\run.cmd"\r\n@>"%~dp0status" echo %ERRORLEVEL%\r\n'
    ENROL = f'@call "%~dp0runner\\config.cmd" {CONFIG_FLAGS}\r\n@set {ENROLMENT_TOKEN}=\r\n'
    FLAGS = 0x08000200 if os.name == "nt" else 0  # CREATE_NO_WINDOW, CREATE_NEW_PROCESS_GROUP

    async def spawn(self, home: Path, env: dict[str, str], uid: int | None) -> trio.Process:
        # Windows' programs need most of the machine's variables, and jobs share its account anyway.
        own = {name: it for name, it in os.environ.items() if not name.startswith("ZOOMIES_")}
        own |= dict.fromkeys(("TEMP", "TMP"), str(home / "_tmp"))
        given = {name.upper() for name in env}  # Names have no case there.
        script = self.ENROL * (ENROLMENT_TOKEN in env) + self.SCRIPT
        home.with_name("keeper.cmd").write_bytes(script.encode())
        with home.with_name("log").open("ab") as log:
            process: trio.Process = await trio.lowlevel.open_process(  # type: ignore[call-overload]
                [os.environ["COMSPEC"], "/d", "/c", "..\\keeper.cmd"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                cwd=home,
                env={name: it for name, it in own.items() if name.upper() not in given} | env,
                creationflags=self.FLAGS,
            )
        home.with_name("keeper").write_text(str(process.pid))
        return process

    def alive(self, folder: Path) -> bool:
        with contextlib.suppress(FileNotFoundError, ValueError):
            return _marked(int((folder / "keeper").read_text()), folder)
        return False

    def family(self, folder: Path) -> list[psutil.Process]:
        found = []
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error):
                found += [psutil.Process(pid)] if _marked(pid, folder) else []
        return found

    def interrupt(self, family: list[psutil.Process]) -> None:
        """A service has no console to raise an interrupt on."""
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()


def _marked(pid: int, folder: Path) -> bool:
    with contextlib.suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ().get(accounts.MARK) == str(folder / "runner")
    return False
