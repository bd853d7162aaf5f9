"""Where an installation keeps things. ZOOMIES_ROOT moves every system path under another folder."""

import os
import sys
from pathlib import Path

PROGRAM = "zoomies.exe" if os.name == "nt" else "zoomies"
IDENTITY = "agent.json"


def system_path(path: str) -> Path:
    return Path(os.environ.get("ZOOMIES_ROOT") or "/", path.lstrip("/"))


def on_windows() -> bool:
    return os.environ.get("OS") == "Windows_NT"


def in_container() -> bool:
    return any(system_path(it).exists() for it in ("/.dockerenv", "/run/.containerenv"))


def privileged() -> bool:
    """Whether this is root, or an elevated administrator."""
    if sys.platform == "win32":
        import ctypes

        return bool(ctypes.windll.shell32.IsUserAnAdmin())
    return os.geteuid() == 0


def system_state_dir() -> Path:
    if on_windows():
        return Path(os.environ["PROGRAMDATA"], "zoomies")
    return system_path("/var/lib/zoomies")


def install_dir() -> Path:
    if on_windows():
        return Path(os.environ["PROGRAMFILES"], "Zoomies")
    return system_path("/opt/zoomies") if privileged() else Path.home() / ".local/share/zoomies"


def command_link() -> Path:
    """What puts `zoomies` on the PATH. Windows has the install folder's `bin` there instead."""
    folder = system_path("/usr/local/bin") if privileged() else Path.home() / ".local/bin"
    return folder / "zoomies"


def current_program() -> Path:
    """The path that services run, which stays the same from one release to the next."""
    return install_dir() / "bin" / PROGRAM
