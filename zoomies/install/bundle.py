"""The bundle: wheels of the dependencies, which a controller serves to hosts with no index."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from zoomies.install import programs
from zoomies.install.releases import PIP_PATIENCE, new_environment
from zoomies.install.wheel import own_wheel

FOLDER = "bundle"
# Pip judges a dependency's markers by the machine that it runs on, and not by the target.
WINDOWS_ONLY = ("pywin32", "colorama")


def bundled(state_dir: Path) -> list[Path]:
    return sorted((state_dir / FOLDER).glob("*.whl"))


def add_to_bundle(state_dir: Path, platforms: Sequence[str], python: str | None) -> None:
    """Adds one kind of host to those that it serves already. A failure adds nothing."""
    target = [word for it in platforms for word in ("--platform", it)]
    target += ["--python-version", python] if python else []
    target += WINDOWS_ONLY if any(it.startswith("win") for it in platforms) else ()
    with tempfile.TemporaryDirectory(dir=state_dir) as scratch:
        (name, content), fetched = own_wheel(), Path(scratch, "fetched")
        Path(scratch, name).write_bytes(content)
        programs.run(
            "download the dependencies",
            *new_environment(Path(scratch, "pip")),
            *("download", "--quiet", "--no-input", "--only-binary=:all:", "--dest", fetched),
            *(*target, Path(scratch, name)),
            patience=PIP_PATIENCE,
        )
        (state_dir / FOLDER).mkdir(exist_ok=True)
        for wheel in fetched.iterdir():
            if wheel.name != name:
                wheel.replace(state_dir / FOLDER / wheel.name)
