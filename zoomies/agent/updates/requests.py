"""The two files through which an agent and its update helper talk: a request, and its result.

A request names a release and nothing else. The helper fetches from the controller that the host
joined, and only if that still serves the release.
"""

import sys
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from actors.model.schema import Spec, one_line
from actors.model.update import Means, Updater
from zoomies.agent.services import find_init_system
from zoomies.agent.services.systemd import Systemd, unit_file
from zoomies.install.places import in_container
from zoomies.private_files import write_durably

WATCHER, HELPER = "zoomies-update.path", "zoomies-update.service"


class Note(Spec):
    id: str
    version: str
    error: str = ""


def means_here(service: bool) -> Means:
    """`service` is whether the agent's join installed one."""
    if sys.platform != "linux":
        return "not_linux"
    if service and isinstance(find_init_system(), Systemd):
        return "helper" if unit_file(WATCHER).exists() else "no_helper"
    return "container" if in_container() else "no_systemd"


class Requests:
    def __init__(self, state_dir: Path, service: bool = True) -> None:
        self.request = state_dir / "update-request.json"
        self._result = state_dir / "update-result.json"
        self._service = service
        self._unwritten: Note | None = None

    def updater(self) -> Updater:
        means, last = means_here(self._service), self._unwritten or _read(self._result)
        if last and last.error:
            return Updater(means=means, failed=last.id[:64], error=one_line(last.error, 1000))
        return Updater(means=means)

    def pass_on(self, id: str, version: str) -> None:
        """Orders repeat, also to the agent that the update starts, so each id goes on once."""
        seen = (self._unwritten, _read(self.request), _read(self._result))
        if any(it and it.id == id for it in seen):
            return
        note, self._unwritten = Note(id=id, version=version), None
        try:
            write_durably(self.request, note.model_dump_json().encode())
        except OSError as error:
            self._unwritten = note.model_copy(update={"error": f"cannot ask the helper: {error}"})

    def take(self) -> Note | None:
        """The request is gone afterwards whatever it held, or it would start the helper again."""
        with suppress(FileNotFoundError):
            self.request.replace(self._result)
            return _read(self._result)
        return None

    def fail(self, note: Note, error: str) -> None:
        failed = note.model_copy(update={"error": error})
        write_durably(self._result, failed.model_dump_json().encode())


def _read(file: Path) -> Note | None:
    with suppress(OSError, ValidationError):
        return Note.model_validate_json(file.read_bytes(), extra="ignore")
    return None
