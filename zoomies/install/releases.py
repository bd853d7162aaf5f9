"""The releases on a machine: each in a private environment, and a link to the one in use.

A release is made beside the others and checked before the link moves, so one that fails changes
nothing, and going back is moving the link again.
"""

import errno
import hashlib
import importlib.util
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from actors.model.errors import Conflict, Refused
from zoomies.install import places, programs
from zoomies.install.route import Route
from zoomies.private_files import hold_folder, made_for_now

CHECKSUMS_PATH = "/install/checksums.txt"
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
WHOLE = "installed"  # The last file to be written in a release.
PIP_PATIENCE = 1800.0


@dataclass(frozen=True, slots=True)
class Offer:
    """What a controller serves: its own wheel first, and then any dependencies in its bundle."""

    checksums: dict[str, str]

    @property
    def wheel(self) -> str:
        return next(iter(self.checksums))

    @property
    def version(self) -> str:
        return self.wheel.split("-")[1]

    @property
    def scripts(self) -> Path:
        return scripts_of(f"{self.version}-{self.checksums[self.wheel][:12]}")


def scripts_of(release: str) -> Path:
    return places.install_dir() / "releases" / release / SCRIPTS


def read_offer(route: Route) -> Offer:
    text = route.fetch(CHECKSUMS_PATH, 1 << 20).decode(errors="replace")
    lines = re.findall(r"^([0-9a-f]{64})  (\w[\w.+!-]*\.whl)$", text, re.M | re.A)
    if not lines or not lines[0][1].startswith("zoomies-"):
        raise Refused("unexpected_reply", f"{route.url} lists no release: check the address")
    return Offer({name: checksum for checksum, name in lines})


@contextmanager
def installing() -> Iterator[None]:
    """One installation at a time. A first one that fails leaves no folder behind."""
    folder, umask = places.install_dir(), os.umask(0o022)
    try:
        with ExitStack() as stack:
            stack.enter_context(made_for_now(folder / "releases", 0o755))
            try:
                stack.enter_context(hold_folder(folder, "install"))
            except Conflict:
                raise Conflict(
                    "update.in_progress", "another install or upgrade is running: wait for it"
                ) from None
            yield
    except OSError as error:
        fix = "free some space" if error.errno == errno.ENOSPC else "put that right"
        raise Refused(
            "install_failed",
            f"cannot write {error.filename or folder} ({error.strerror}): {fix}, and try again",
        ) from None
    finally:
        os.umask(umask)


def fetch_release(route: Route, offer: Offer) -> Path:
    """Gives the folder of its programs."""
    if offer.scripts.with_name(WHOLE).exists():
        return offer.scripts
    with tempfile.TemporaryDirectory(dir=places.install_dir()) as name:
        for wheel, checksum in offer.checksums.items():
            content = route.fetch(f"/install/{wheel}")
            if hashlib.sha256(content).hexdigest() != checksum:
                raise Refused(
                    "bad_checksum",
                    f"{wheel} does not match its checksum, and nothing was installed: try again, "
                    "and look for a proxy that alters downloads",
                )
            Path(name, wheel).write_bytes(content)
        bundle = Path(name) if len(offer.checksums) > 1 else None
        return make_release(offer.scripts, str(Path(name, offer.wheel)), bundle)


def make_release(scripts: Path, source: str, bundle: Path | None = None) -> Path:
    """`source` is a wheel, a folder or a git URL, and never a name to look up in an index."""
    home, python = scripts.parent, scripts / "python"
    discard(scripts)
    try:
        install = [*new_environment(home), "install", "--quiet", "--no-input", source]
        _install(install, bundle)
        programs.run("start the new release", python, "-P", "-c", "import zoomies.cli.agent")
        (home / WHOLE).touch()
    except BaseException:
        discard(scripts)
        raise
    return scripts


def new_environment(home: Path) -> list[object]:
    """Gives the words that run pip for it. A pip that is at hand saves installing another."""
    doing, python = "make a Python environment", home / SCRIPTS / "python"
    if importlib.util.find_spec("pip"):
        programs.run(doing, sys.executable, "-P", "-m", "venv", "--without-pip", home)
        return [sys.executable, "-P", "-m", "pip", "--python", home]
    programs.run(doing, sys.executable, "-P", "-m", "venv", home)
    return [python, "-P", "-m", "pip"]


def _install(pip: list[object], bundle: Path | None) -> None:
    doing = "install the release"
    if bundle:
        with suppress(Refused):  # The bundle may be for another platform, or another Python.
            programs.run(doing, *pip, "--no-index", "--find-links", bundle, patience=PIP_PATIENCE)
            return
    try:
        programs.run(doing, *pip, patience=PIP_PATIENCE)
    except Refused as failure:
        python = "{}.{}".format(*sys.version_info)
        fix = (
            "free some space, and try again"
            if os.strerror(errno.ENOSPC) in failure.message
            else "if this machine reaches no package index, run `zoomies bundle --python-version "
            f"{python}` on the controller first"
        )
        raise Refused("install_failed", f"{failure.message}: {fix}") from None


def in_use() -> Path | None:
    link = places.current_program().parent
    return link.resolve() if link.is_symlink() else None


def use(scripts: Path) -> None:
    """Points services and the `zoomies` command at the programs in `scripts`."""
    link = places.current_program().parent
    draft = link.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(scripts, target_is_directory=True)
    if os.name == "nt":  # It cannot rename over a link to a folder.
        link.unlink(missing_ok=True)
    draft.replace(link)
    if not places.on_windows() and not os.path.lexists(command := places.command_link()):
        with suppress(OSError):  # A convenience, which a read-only /usr does without.
            command.parent.mkdir(parents=True, exist_ok=True)
            command.symlink_to(places.current_program())


def prune(*kept: Path | None) -> None:
    for home in (places.install_dir() / "releases").iterdir():
        if (home / SCRIPTS).resolve() not in [it.resolve() for it in kept if it]:
            discard(home / SCRIPTS)


def discard(scripts: Path) -> None:
    scripts.with_name(WHOLE).unlink(missing_ok=True)
    shutil.rmtree(scripts.parent, ignore_errors=True)


def erase() -> None:
    command = places.command_link()
    if command.is_symlink() and command.readlink() == places.current_program():
        command.unlink()
    if places.install_dir().exists():
        shutil.rmtree(places.install_dir())
