"""The Docker daemon beside a runner: what it inherits, the wait for it, and how it ended."""

import contextlib

import trio

from actors.model.ports.machine import EngineError
from actors.model.units import format_duration
from transport.engine.blueprint import MTU_OPTION, SOCKET
from transport.engine.client import Client, Refused, query
from transport.engine.output import last_lines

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
        words = " ".join(await last_lines(client, sidecar, 5))[-1000:]
        raise EngineError(f"the Docker sidecar exited as it started: {words}")
    last = said.strip().rpartition("\n")[2][:300]
    raise EngineError(
        f"the sidecar's Docker daemon did not answer within {format_duration(seconds)}"
        f"{last and f' ({last})'}; check agent.dind_image, or raise docker_wait"
    )


async def ran_out_of_memory(client: Client, sidecar: str) -> bool:
    """Ends the sidecar of a finished runner: older engines tell of a killed build only then."""
    found = await client.inspect(sidecar)
    if found and found["State"]["Running"]:
        with contextlib.suppress(Refused):  # It has just ended by itself.
            await client.call("end the sidecar", lambda it: it.containers.container(sidecar).kill())
        found = await client.inspect(sidecar)
    return bool(found and found["State"]["OOMKilled"])
