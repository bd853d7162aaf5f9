"""The CPU and memory of an idle agent, joined over pinned TLS to a controller of its own.

python -m tests.bench.idle_agent [SECONDS]

It uses the engine in ZOOMIES_DOCKER_HOST, or else the process backend.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import trio

from tests.daemon import open_daemon, until
from tests.machines import ZOOMIES


async def measure(folder, seconds):
    async with open_daemon(folder / "controller") as daemon:
        token = (await daemon.call("POST", "/join-tokens"))["private_token"]
        env = os.environ | {"ZOOMIES_STATE_DIR": str(folder / "agent")}
        env["ZOOMIES_AGENT_BACKEND"] = "docker" if "ZOOMIES_DOCKER_HOST" in env else "process"
        join = [ZOOMIES, "agent", "join", daemon.url, "--token", token, "--no-service"]
        await trio.run_process(join, env=env)
        with subprocess.Popen([ZOOMIES, "agent"], env=env) as agent:
            try:
                await until((folder / "agent/agent-up").exists, 60)
                await trio.sleep(5)
                process = psutil.Process(agent.pid)
                before = sum(process.cpu_times()[:4])
                await trio.sleep(seconds)
                percent = (sum(process.cpu_times()[:4]) - before) / seconds * 100
                print(
                    f"{percent:.2f}% of a core, {process.memory_info().rss / 1e6:.1f} MB resident"
                )
            finally:
                agent.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        trio.run(measure, Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 120.0)
