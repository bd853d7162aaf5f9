"""A throwaway fleet: a controller, its embedded agent running plain processes, and a stand-in."""

import stat
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import trio

from actors.config import installations, pools
from actors.config.draft import Draft
from actors.runtime import set_clock
from zoomies.controller import Controller, open_controller
from zoomies.sim.github import StandInGitHub
from zoomies.sim.github.server import open_server

POOL = "demo"
SLOTS = 4
SETTINGS = {"agent.backend": "process", "agent.capacity": SLOTS, "agent.name": "this-machine"}


@dataclass(frozen=True, slots=True)
class Demo:
    controller: Controller
    github: StandInGitHub
    state_dir: Path

    def leftovers(self) -> list[str]:
        """What is not yet cleaned up, judged from GitHub's side and the disk's too."""
        held = sum(it.runners for it in self.controller.fleet.board.committed.values())
        counts = {
            "runner(s)": held,
            "registration(s)": len(self.github.runners),
            "folder(s)": len(list(self.state_dir.glob("work/**/_job.sh"))),
        }
        return [f"{count} {what}" for what, count in counts.items() if count]


@asynccontextmanager
async def open_demo() -> AsyncIterator[Demo]:
    set_clock(time.time())
    github = StandInGitHub()
    github.keep_finished = 3600
    with tempfile.TemporaryDirectory(prefix="zoomies-demo-", dir=_open_scratch()) as folder:
        async with (
            open_server(github) as server,
            open_controller(Path(folder), "127.0.0.1:0", settings=SETTINGS) as controller,
        ):
            fleet, demo = controller.fleet, Demo(controller, github, Path(folder))
            server.webhook_url = controller.url + fleet.snapshot.settings.github.webhook_path
            await fleet.edit(lambda draft: _furnish(draft, github))
            try:
                yield demo
            finally:
                with trio.move_on_after(10, shield=True):
                    await wind_down(demo)


def _furnish(draft: Draft, github: StandInGitHub) -> None:
    installations.add(draft, {key: it for key, it in github.installation() if key != "id"})
    smallest = {"cpus": 0.25, "memory_mb": 512}  # So that a small machine runs several at once.
    pools.create(
        draft, {"name": POOL, "backend": "process", "max_runners": SLOTS, "resources": smallest}
    )


async def wind_down(demo: Demo) -> None:
    """A controller leaves jobs running when it stops. These are to go with it."""

    def delete_pools(draft: Draft) -> None:
        for pool_id in draft.snapshot.visible_pools:
            pools.delete(draft, pool_id, force=True)

    fleet = demo.controller.fleet
    await fleet.edit(delete_pools)
    while any(it.runners for it in fleet.board.committed.values()):  # noqa: ASYNC110
        await trio.sleep(0.02)


def _open_scratch() -> Path:
    """A temporary folder that jobs can reach, since root's run under other accounts."""
    usual = Path(tempfile.gettempdir()).resolve()
    reachable = all(it.stat().st_mode & stat.S_IXOTH for it in (usual, *usual.parents))
    return usual if reachable else Path("/tmp")
