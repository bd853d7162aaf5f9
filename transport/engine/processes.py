"""Runners as plain processes, each in a private copy of the runner program.

All that is known of one is in its folder, so it outlives the agent: `log` takes its output, and
`status` holds its exit code once it has ended.
"""

import codecs
import contextlib
import os
import shutil
from collections import deque
from collections.abc import Callable
from pathlib import Path

import psutil
import trio

from actors.model.frames import Launch, Prewarm, Workload
from actors.model.ports.machine import ContainerUsage, EngineError, Scratch
from actors.model.runner import Exit, Limits
from transport.engine import accounts
from transport.engine.folders import PASSABLE, RunnerFolders, make_folder
from transport.engine.keepers import keeper_here
from transport.engine.lines import Lines
from transport.engine.releases import Releases
from transport.engine.terms import (
    START_LIMIT,
    STOP_GRACE,
    environment,
    on_disk,
    plain,
    read_authorities,
    trusting,
    within,
)

SHORTEST_PAUSE, LONGEST_PAUSE = 0.01, 0.25
CHUNK = 64 * 1024
LOG_TAIL = 4 * 1024 * 1024


class ProcessEngine:
    def __init__(self, owner: str, work_dir: Path, state_dir: Path, ca_file: str = "") -> None:
        self._state_dir, self._ca_file = state_dir, ca_file
        self._keeper = keeper_here()
        self._folders = RunnerFolders(work_dir / plain(owner) / "process", PASSABLE)
        self._releases = Releases(work_dir / owner / "releases")
        self._copying = trio.CapacityLimiter(4)
        self._children: dict[str, trio.Process] = {}
        self._ids: dict[str, int] = {}

    async def adopt(self) -> list[Workload]:
        with on_disk("list the runners' folders"):
            if found := self._folders.workloads():
                self._open_state_folder()
            return found

    async def start(self, launch: Launch) -> str:
        if not launch.download:
            raise EngineError("GitHub names no runner program for this host's platform")
        with within(START_LIMIT, "create the runner"), on_disk("start the runner"):
            make_folder(self._folders.root, PASSABLE)
            uid = None
            if not accounts.jobs_share_account():
                self._open_state_folder()
                accounts.check_reachable(self._folders.root)
                uid = self._ids[launch.workload.id] = accounts.unused_id(self._ids.values())
            release = await self._releases.unpacked(launch.download)
            home = self._folders.claim(launch.workload) / "runner"
            await trio.to_thread.run_sync(_install, release, home, uid, limiter=self._copying)
            for name in ("status", "log"):
                home.with_name(name).touch(0o600)
            env = environment(launch) | {accounts.MARK: str(home)}
            if authorities := read_authorities(self._ca_file):  # The job's account needs a copy.
                (copy := home / "_ca.pem").write_bytes(authorities)
                copy.chmod(0o644)
                env = trusting(str(copy)) | env
            self._children[launch.workload.id] = await self._keeper.spawn(home, env, uid)
        return ""

    async def follow(self, runner_id: str, on_line: Callable[[str], None]) -> Exit:
        folder = self._folders.path(runner_id)
        if not (folder / "log").exists():
            return Exit(cause="its folder is gone, or its process was never started")
        lines, decoder = Lines(on_line), codecs.getincrementaldecoder("utf-8")("replace")
        with on_disk("follow the runner"), (folder / "log").open("rb", buffering=0) as log:
            running, pause = True, SHORTEST_PAUSE
            while running:
                running = await self._running(folder)
                # Up to where it ends now: a process that the job left may write for ever.
                end = os.fstat(log.fileno()).st_size
                while log.tell() < end and (chunk := log.read(CHUNK)):
                    lines.feed(decoder.decode(chunk))
                    pause = SHORTEST_PAUSE
                    await trio.lowlevel.checkpoint()
                await trio.sleep(pause if running else 0)
                pause = min(pause * 1.05, LONGEST_PAUSE)
            lines.close()
            code = _exit_code(folder)
        return Exit(code, cause="its process is gone and left no exit code" if code is None else "")

    async def log(self, runner_id: str, last: int | None = None) -> list[str]:
        kept: deque[str] = deque(maxlen=last)
        with (
            on_disk("read the runner's log"),
            contextlib.suppress(FileNotFoundError),
            (self._folders.path(runner_id) / "log").open("rb") as log,
            contextlib.closing(Lines(kept.append)) as lines,
        ):
            log.seek(max(os.fstat(log.fileno()).st_size - LOG_TAIL, 0))
            lines.feed(log.read(LOG_TAIL).decode(errors="replace"))
        return list(kept)

    async def stop(self, runner_id: str) -> None:
        folder = self._folders.path(runner_id)
        with on_disk("stop the runner"):
            self._keeper.interrupt(await self._family(folder))
            with trio.move_on_after(STOP_GRACE):
                while await self._running(folder):  # noqa: ASYNC110 (It may be no child.)
                    await trio.sleep(0.05)
                return
            await self._kill(folder)

    async def remove(self, runner_id: str) -> None:
        with on_disk("remove the runner"):
            await self._kill(self._folders.path(runner_id))
            if child := self._children.pop(runner_id, None):
                child.poll()
            await self._folders.release(runner_id)
        self._ids.pop(runner_id, None)

    async def prewarm(self, order: Prewarm, on_progress: Callable[[int], None]) -> str:
        raise EngineError("the process backend has no images")

    async def measure(self, runner_id: str) -> tuple[ContainerUsage, ContainerUsage | None] | None:
        return None

    async def has_docker_client(self, runner_id: str) -> bool | None:
        return None

    async def scratch(self, runner_id: str) -> Scratch:
        return Scratch()

    async def limit(self, runner_id: str, runner: Limits, sidecar: Limits) -> None:
        """A process has no limits to change."""

    async def _running(self, folder: Path) -> bool:
        try:
            if self._keeper.alive(folder):
                return True
        except FileNotFoundError:
            return False
        # With no exit code the keeper was killed, and the runner may have outlived it.
        return _exit_code(folder) is None and bool(await self._family(folder))

    async def _family(self, folder: Path) -> list[psutil.Process]:
        return await trio.to_thread.run_sync(self._keeper.family, folder)

    async def _kill(self, folder: Path) -> None:
        with within(STOP_GRACE, "kill the runner's processes"):
            while left := await self._family(folder):
                for process in left:
                    with contextlib.suppress(psutil.Error):
                        process.kill()
                await trio.sleep(SHORTEST_PAUSE)

    def _open_state_folder(self) -> None:
        """Jobs pass through it to their own folders. Its files stay private by their modes."""
        if not accounts.jobs_share_account() and self._folders.root.is_relative_to(self._state_dir):
            self._state_dir.chmod(self._state_dir.stat().st_mode | 0o011)


def _install(release: Path, home: Path, uid: int | None) -> None:
    shutil.copytree(release, home, symlinks=True)
    home.chmod(0o700)
    for name in ("_home", "_tmp"):
        (home / name).mkdir()
    if uid is not None:
        accounts.hand_over(home, uid)


def _exit_code(folder: Path) -> int | None:
    try:
        with (folder / "status").open("rb") as status:
            return int(status.read(14))
    except (FileNotFoundError, ValueError):
        return None
