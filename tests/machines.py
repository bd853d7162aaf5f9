"""Scratch machines to install Zoomies on: a folder as the root, and stand-ins on the PATH.

Pip is real, but reaches no index: it finds the dependencies already there, on PYTHONPATH.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import trio

from tests import stand_ins
from tests.daemon import Ran

ZOOMIES = str(Path(sysconfig.get_path("scripts"), "zoomies"))


def need(*programs, root=False):
    missing = [it for it in programs if not shutil.which(it)]
    missing += ["root"] if root and os.geteuid() else []
    if missing:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {missing}")


class ScratchMachine:
    def __init__(self, home):
        self.home, self.root, self.kept = home, home / "root", home / "kept"
        self.state_dir = self.root / "var/lib/zoomies"
        self.installed = self.root / "opt/zoomies"
        self.prefix = []  # Such as the words that enter its network namespace.
        for folder in (self.root, self.kept, home / "bin", home / "packages", home / "tmp"):
            folder.mkdir()
        for package in Path(sysconfig.get_path("purelib")).iterdir():
            if not package.name.startswith(("zoomies", "actors", "transport")):
                (home / "packages" / package.name).symlink_to(package)
        self.env = {
            "PATH": f"{home / 'bin'}:{os.environ['PATH']}",
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PYTHONPATH": str(home / "packages"),
            "PIP_NO_INDEX": "1",
            "PIP_COMPILE": "0",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "ZOOMIES_ROOT": str(self.root),
            "ZOOMIES_PYTHON": sys.executable,
            "ZOOMIES_AGENT_BACKEND": "process",  # So that no engine of this machine is probed.
        }

    def stand_in(self, name, body=""):
        file = self.home / "bin" / name
        record = f'S={self.kept}\nprintf "%s\\n" "{name} $*" >>"$S/calls"'
        file.write_text(f"#!/bin/bash\n{record}\n{stand_ins.LIFE}\n{body}\n")
        file.chmod(0o755)

    def write(self, path, text=""):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def with_systemd(self):
        for folder in ("run/systemd/system", "etc/systemd/system", "usr/local/bin"):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        self.stand_in("systemctl", stand_ins.SYSTEMCTL)
        return self

    def with_launchd(self):
        (self.root / "Library/LaunchDaemons").mkdir(parents=True)
        self.stand_in("launchctl", stand_ins.LAUNCHCTL)
        return self

    def as_windows(self):
        self.installed = self.root / "Program Files/Zoomies"
        self.state_dir = self.root / "ProgramData/zoomies"
        self.env |= {"OS": "Windows_NT", "PROCESSOR_ARCHITECTURE": "AMD64"}
        self.env["PROGRAMFILES"] = str(self.installed.parent)
        self.env["PROGRAMDATA"] = str(self.state_dir.parent)
        del self.env["ZOOMIES_AGENT_BACKEND"]
        self.stand_in("sc.exe", stand_ins.SC)
        self.stand_in("icacls.exe")
        self.stand_in("whoami.exe", "echo 'High Mandatory Level  Label  S-1-16-12288'")
        for name, text in stand_ins.PYWIN32.items():
            (self.home / "packages" / name).write_text(text)
        return self

    def as_wsl2(self):
        self.write("proc/version", "Linux version 6.6.87.2-microsoft-standard-WSL2")
        for folder in ("mnt/c/Local", "etc"):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name, body in stand_ins.WSL.items():
            self.stand_in(name, body)
        return self

    def calls(self, program=""):
        file = self.kept / "calls"
        lines = file.read_text().splitlines() if file.exists() else []
        return [it for it in lines if it.startswith(program)]

    def files(self):
        return sorted(str(it.relative_to(self.root)) for it in self.root.rglob("*"))

    def pid(self, service="zoomies-agent.service"):
        return int((self.kept / f"{service}.pid").read_text())

    async def run(self, *words, stdin=b"", **env):
        done = await trio.run_process(
            [*self.prefix, *map(str, words)],
            env=self.env | env,
            cwd=self.home,
            stdin=stdin,
            capture_stdout=True,
            capture_stderr=True,
            check=False,
            start_new_session=True,  # Away from any terminal, which the installer would ask.
        )
        ran = Ran(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert "Traceback" not in ran.err, ran.err
        return ran

    async def paste(self, line, **env):
        return await self.run("bash", "-o", "pipefail", "-c", line, **env)

    async def zoomies(self, *words, **env):
        """This checkout's own program."""
        return await self.run(ZOOMIES, *words, **env)

    def end_processes(self):
        """Those that its stand-ins started, and the jobs of its agent."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                env = process.environ()
                places = (env.get(it, "") for it in ("ZOOMIES_ROOT", "RUNNER_INSTALL_DIR"))
                if process.pid != os.getpid() and any(
                    it.startswith(str(self.root)) for it in places
                ):
                    process.kill()


@contextmanager
def scratch_machine():
    """Not under pytest's folder, which jobs' own accounts could not pass through."""
    need("bash", "curl", "setsid", root=True)
    machine = ScratchMachine(Path(tempfile.mkdtemp(prefix="zoomies-machine-")))
    machine.home.chmod(0o755)
    try:
        yield machine
    finally:
        machine.end_processes()
        subprocess.run(["rm", "-rf", machine.home], check=True)


@pytest.fixture
def machine():
    with scratch_machine() as it:
        yield it


def succeeded(ran):
    assert ran.status == 0, ran.out + ran.err
    return ran.out


def held_job(daemon, machine, label="ci"):
    """A job that runs until the file that comes with it is made."""
    gate = machine.home / f"gate-{len(list(machine.home.glob('gate-*')))}"
    gate.mkdir()
    script = f"until [ -e {gate}/open ]; do sleep 0.1; done"
    return daemon.github.queue([label], script=script), gate / "open"
