"""Runners' folders on the host.

A folder's record is written before it and deleted after it, so a crash leaves none unlisted.
"""

import os
import shutil
from pathlib import Path

import trio

from actors.model.frames import Workload
from transport.engine.terms import from_record, plain, to_record

PASSABLE = 0o711  # Another account may go through it, but not list it.


class RunnerFolders:
    def __init__(self, root: Path, mode: int) -> None:
        self.root = root
        self._mode = mode

    def path(self, runner_id: str) -> Path:
        return self.root / plain(runner_id)

    def claim(self, workload: Workload) -> Path:
        make_folder(self.root, self._mode)
        draft = self.root / ".draft"
        draft.touch(0o600)
        draft.write_text(to_record(workload))
        draft.replace(self._record(workload.id))
        folder = self.path(workload.id)
        folder.mkdir()
        folder.chmod(self._mode)
        return folder

    def workloads(self) -> list[Workload]:
        records = sorted(self.root.glob("*.json"))
        return list(filter(None, (from_record(it.read_bytes()) for it in records)))

    async def release(self, runner_id: str) -> None:
        await erase(self.path(runner_id))
        self._record(runner_id).unlink(missing_ok=True)

    def _record(self, runner_id: str) -> Path:
        return self.root / f"{plain(runner_id)}.json"


def make_folder(path: Path, mode: int) -> None:
    """Makes it and any missing parents, whatever the umask. One that exists keeps its mode."""
    if not path.is_dir():
        make_folder(path.parent, PASSABLE)
        path.mkdir(exist_ok=True)
        path.chmod(mode)


async def erase(path: Path) -> None:
    """Deletes what a job has written to, and follows none of its links."""
    try:
        await trio.to_thread.run_sync(shutil.rmtree, path)
    except (OSError, RecursionError):
        # It is missing, is no folder, is nested too deep for Python, or has read-only folders.
        if await trio.Path(path).is_symlink():
            await trio.Path(path).unlink()
        elif await trio.Path(path).exists() and os.name == "nt":  # Git's files are read-only.
            removal = [os.environ["COMSPEC"], "/d", "/c", "rmdir", "/s", "/q", str(path)]
            await trio.run_process(removal, capture_stderr=True, check=False)
            if await trio.Path(path).exists():
                raise PermissionError(f"{path} is still in use") from None
        elif await trio.Path(path).exists():
            for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                done = await trio.run_process([*command, path], capture_stderr=True, check=False)
            if done.returncode:
                raise PermissionError(done.stderr[:300].decode(errors="replace").strip()) from None
