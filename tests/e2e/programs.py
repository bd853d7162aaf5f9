"""The installed programs as processes that a test can kill, beside a stand-in GitHub."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import trio

from actors.runtime import set_clock
from tests.daemon import until
from tests.postgres import free_port
from zoomies.sim.github import StandInGitHub
from zoomies.sim.github.server import open_server

ZOOMIES = str(Path(sys.executable).with_name("zoomies"))


class Programs:
    def __init__(self, home, github):
        self.home, self.github, self.running = home, github, {}
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self.env = {key: it for key, it in os.environ.items() if not key.startswith("ZOOMIES_")}
        self.env["ZOOMIES_STATE_DIR"] = str(home / "controller")
        self.env["ZOOMIES_DOCKER_HOST"] = f"unix://{home}/no-engine.sock"
        self.env["ZOOMIES_GITHUB_POLL_INTERVAL"] = "1s"

    def start(self, name, *words, **environment):
        with (self.home / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                [ZOOMIES, name, *map(str, words)],
                env=self.env | environment,
                stdout=log,
                stderr=log,
            )

    async def start_controller(self, *words, **environment):
        async def ready():
            async with httpx.AsyncClient(trust_env=False, verify=False) as http:
                try:
                    return (await http.get(f"{self.url}/readyz")).is_success
                except httpx.TransportError:
                    return False

        self.start("controller", "--listen", self.address, *words, **environment)
        await until(ready, 60)

    def kill(self, name):
        process = self.running.pop(name)
        process.kill()
        process.wait()

    async def run(self, *words, **environment):
        return await trio.run_process(
            [ZOOMIES, *map(str, words)],
            env=self.env | environment,
            capture_stdout=True,
            capture_stderr=True,
            check=False,
        )

    async def json(self, *words, **environment):
        ran = await self.run(*words, "--json", **environment)
        assert ran.returncode == 0, ran.stderr.decode()
        return json.loads(ran.stdout)

    async def install(self):
        keys = self.github.keys
        (self.home / "secret").write_text(keys.webhook_secret)
        (self.home / "key").write_text(keys.private_key)
        await self.json(
            *("installations", "add", "--target", "acme", "--api-url", self.github.url),
            *("--webhook-secret-file", self.home / "secret", "--app-id", keys.app_id),
            *("--private-key-file", self.home / "key"),
        )

    def logs(self):
        return "".join(it.read_text() for it in sorted(self.home.glob("*.log")))


@asynccontextmanager
async def open_programs():
    set_clock(time.time())
    home, github = Path(tempfile.mkdtemp()), StandInGitHub()
    home.chmod(0o711)  # Jobs run under other accounts.
    programs = Programs(home, github)
    try:
        async with open_server(github, f"{programs.url}/webhooks/github"):
            yield programs
    finally:
        for name in list(programs.running):
            programs.kill(name)
        print(programs.logs())
        shutil.rmtree(home, ignore_errors=True)
