"""The Docker daemon beside a runner: what it inherits from the host, and the wait for it."""

import contextlib

import trio

from actors.model.ports.machine import EngineError
from actors.model.units import format_duration
from transport.engine.blueprint import MTU_OPTION, SOCKET
from transport.engine.client import Client, Refused, query

ASK = ["docker", f"--host=unix://{SOCKET}", "version"]


async def engine_mtu(client: Client) -> int:
    """The MTU of the network that the sidecar joins. 0 when the engine names none."""
    bridge = await client.find("inspect the default network", query("networks/bridge"))
    return int(((bridge or {}).get("Options") or {}).get(MTU_OPTION, 0))


async def wait_for_daemon(client: Client, sidecar: str, seconds: float) -> None:
    """The runner's own wait gives up and takes a job anyway, so it is not relied on."""
    pause, said = 0.1, ""
    with trio.move_on_after(seconds):
        while (found := await client.inspect(sidecar)) and found["State"]["Running"]:
            with contextlib.suppress(Refused):  # It may have just exited.
                code, said = await client.execute(sidecar, ASK, seconds + 1)
                if code == 0:
                    return
            await trio.sleep(pause)
            pause = min(pause * 1.5, 1.0)
        if found and found["State"]["OOMKilled"]:
            raise EngineError("the Docker sidecar ran out of memory as it started; give it more")
        log = await client.find(
            "read the sidecar's log",
            lambda it: it.containers.container(sidecar).log(stdout=True, stderr=True, tail=5),
        )
        raise EngineError(
            f"the Docker sidecar exited as it started: {''.join(log or ()).strip()[-1000:]}"
        )
    last = said.strip().rpartition("\n")[2][:300]
    raise EngineError(
        f"the sidecar's Docker daemon did not answer within {format_duration(seconds)}"
        f"{last and f' ({last})'}; check agent.dind_image, or raise docker_wait"
    )
