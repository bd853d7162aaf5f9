"""The demo that stays up: a lively fleet to look at in a browser."""

import itertools
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import trio

from actors.runtime import open_stage
from zoomies.agent.program import log_crash
from zoomies.demo import crowd, past
from zoomies.demo.fleet import POOL, Demo, open_demo, wind_down
from zoomies.demo.show import SCRIPTS

REAL_JOB_EVERY = 10.0


@asynccontextmanager
async def open_tour() -> AsyncIterator[Demo]:
    async with open_demo() as demo, open_stage(log_crash) as stage, trio.open_nursery() as nursery:
        await crowd.Crowd(demo, stage, nursery).gather()
        await past.invent(demo.controller, 1 + sum(it.slots for it in crowd.HOSTS))
        nursery.start_soon(_real_jobs, demo)
        yield demo
        with trio.move_on_after(10):
            await wind_down(demo)  # While the pretend hosts are there to give their runners up.
        nursery.cancel_scope.cancel()


async def run_tour(say: Callable[[str], None]) -> None:
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with open_tour() as demo:
            say("A real controller and a stand-in GitHub. This machine runs real jobs; the other")
            say("hosts, their jobs and the last hour are pretend. Nothing is kept afterwards.\n")
            say("Open this link, and choose a name and a password:\n")
            say(f"  {demo.controller.first_link}\n")
            say(f"Or in a terminal: ZOOMIES_STATE_DIR={demo.state_dir} zoomies status --watch")
            say("Ctrl-C ends it.")
            await anext(signals)


async def _real_jobs(demo: Demo) -> None:
    for name, script in itertools.cycle(SCRIPTS.items()):
        job = demo.github.queue([POOL], repository="tools", name=name, script=script)
        while job.status != "completed":  # noqa: ASYNC110
            await trio.sleep(REAL_JOB_EVERY)
