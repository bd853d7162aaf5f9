"""The memory limits that were set on live Podman containers, which Podman 4 does not report.

They are kept on disk, so that a restarted agent never takes a loan back by mistake.
"""

from pathlib import Path

from actors.model.runner import Limits
from transport.engine.folders import make_folder
from transport.engine.terms import on_disk


class Raised:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, container: str) -> Limits | None:
        with on_disk("read a container's limits"):
            if not (file := self._file(container)).exists():
                return None
            return Limits(0, *map(int, file.read_text().split()))

    def put(self, container: str, limits: Limits) -> None:
        with on_disk("record a container's limits"):
            make_folder(self._folder, 0o700)
            draft = self._file("draft")
            draft.write_text(f"{limits.memory_mb} {limits.swap_mb}")
            draft.replace(self._file(container))

    def forget(self, container: str) -> None:
        with on_disk("delete the record of a container's limits"):
            self._file(container).unlink(missing_ok=True)

    def _file(self, container: str) -> Path:
        return self._folder / f"{container}.memory"
