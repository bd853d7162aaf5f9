"""What the engine tests share: launches, and ways to watch a runner."""

import contextlib
import secrets

import trio

from actors.model.frames import Launch, Workload
from actors.model.runner import Allocation, Folders, Limits
from actors.model.settings import AgentSettings
from zoomies.agent.site import open_site

JIT = "a-jit-config"
IDLE = "#!/bin/sh\ntrap 'echo interrupted; exit 130' INT\necho ready\nsleep 600 &\nwait\n"
JOB = '#!/bin/sh\neval "$JOB"\n'


def launch(
    backend, image="", *, job="", runner=Limits(), sidecar=Limits(), folders=Folders(), **more
):
    name = f"run_{secrets.token_hex(4)}"
    allocation = Allocation(runner.cpus, runner.memory_mb, 0, "pool", runner, sidecar)
    workload = Workload(name, f"name-{name}", "pool_1", "ins_1", backend, allocation, folders)
    return Launch(workload, JIT, image, env=(("JOB", job), *more.pop("env", ())), **more)


@contextlib.asynccontextmanager
async def agent_on(real, state_dir, owner="host_1", **settings):
    """The engine that an agent gets for a real Docker or Podman."""
    async with open_site(
        AgentSettings(docker_host=real.address, **settings), state_dir, owner
    ) as it:
        yield it.engine(real.backend)


async def run(engine, order):
    """A runner's whole life: how it ended, and what it printed."""
    lines = []
    await engine.start(order)
    ended = await engine.follow(order.workload.id, lines.append)
    await engine.remove(order.workload.id)
    return ended, lines


async def until_line(engine, order, line="ready"):
    """Follows a runner up to a line, and then cancels the following."""
    with trio.fail_after(60), trio.CancelScope() as scope:
        await engine.follow(order.workload.id, lambda it: it == line and scope.cancel())
    assert scope.cancel_called, await engine.log(order.workload.id)
